package testcluster

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// auditPolicy keeps all requests but watches of the accounts that podplan and OpenKruise run under.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, verbs: [watch]}
  - {level: Metadata, userGroups: ["system:serviceaccounts:podplan-system", "system:serviceaccounts:kruise-system"]}
`

// Request is an entry of the API server's audit log.
type Request struct {
	Verb           string
	User           struct{ Username string }
	ObjectRef      struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
	RequestURI     string
	StageTimestamp time.Time
}

// IsWrite also holds for one that failed, and not for a dry run.
func (r Request) IsWrite() bool {
	return r.Verb != "get" && r.Verb != "list" && !strings.Contains(r.RequestURI, "dryRun=")
}

func (c *Cluster) writeAuditPolicy() error {
	return os.WriteFile(filepath.Join(c.dir, "audit.yaml"), []byte(auditPolicy), 0o600)
}

// Audit reads the log from an offset, and returns the offset to go on from.
func (c *Cluster) Audit(from int64) (requests []Request, next int64, err error) {
	log, err := os.Open(filepath.Join(c.dir, "audit.log"))
	if err != nil {
		return nil, from, err
	}
	defer log.Close()
	if _, err := log.Seek(from, io.SeekStart); err != nil {
		return nil, from, err
	}
	for entries, next := json.NewDecoder(log), from; ; next = from + entries.InputOffset() {
		var request Request
		if err := entries.Decode(&request); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return requests, next, nil
		} else if err != nil {
			return nil, from, err
		}
		requests = append(requests, request)
	}
}

// AuditEnd is the offset of the next request.
func (c *Cluster) AuditEnd() int64 {
	info, err := os.Stat(filepath.Join(c.dir, "audit.log"))
	if err != nil {
		return 0
	}
	return info.Size()
}
