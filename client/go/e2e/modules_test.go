package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
)

// moduleFile reads a file of another project's Go module, given as PATH@VERSION. It is no requirement of this module,
// so that the SDK's users do not inherit it.
func (s *scenario) moduleFile(module, path string) string {
	s.Helper()
	download := exec.CommandContext(s.Context(), "go", "mod", "download", "-json", module)
	download.Dir = s.TempDir()
	answer, err := download.Output()
	if err != nil {
		s.Fatalf("downloading %s: %v\n%s", module, err, answer)
	}
	var found struct{ Dir string }
	s.must(json.Unmarshal(answer, &found))
	text, err := os.ReadFile(filepath.Join(found.Dir, path))
	s.must(err)
	return string(text)
}
