package sdk

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEveryByteIsQuotedRightlyAtEveryPosition(t *testing.T) {
	for char := range rune(256) {
		for at := range 20 {
			value, w := strings.Repeat("a", at)+string(char)+strings.Repeat("b", 19-at), new(jsonWriter)
			w.quoted(value)
			var read string
			if err := json.Unmarshal(w.text, &read); err != nil || read != value {
				t.Fatalf("%q was written as %s: %v", value, w.text, err)
			}
		}
	}
}
