package sdk

import (
	"bufio"
	"strings"
	"testing"
)

const podA = `{"metadata":{"name":"a","resourceVersion":"7"}}`

func TestOnlyAWholeListOfObjectsIsRead(t *testing.T) {
	c := newCollection(collectionKey{kind: podKind.GroupKind()})
	for items, want := range map[string]int{
		"[" + podA + "]}\n": 1, "[]}": 0, "null}": 0,
		"{}}": -1, "7}": -1, "[" + podA: -1, "[7]}": -1, "[{}]}": -1, "[]}{}": -1, "[]}x": -1,
	} {
		objects, _, err := c.readPage([]byte(`{"metadata":{"resourceVersion":"7"},"items":`+items), "v1")
		if (err != nil) != (want < 0) || err == nil && len(objects) != want {
			t.Errorf("%s: %v, %v", items, objects, err)
		}
	}
}

func TestALineIsOneWholeEvent(t *testing.T) {
	c, added := newCollection(collectionKey{kind: podKind.GroupKind()}), `{"type":"ADDED","object":`+podA+`}`
	for line, isSound := range map[string]bool{
		added: true, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"7"}}}`: true,
		added + added: false, added[:len(added)-1]: false, `{"type":"ADDED"}`: false,
	} {
		_, object, err := eventLines{lines: bufio.NewScanner(strings.NewReader(line + "\n")), apiVersion: "v1", read: c.read}.Decode()
		if (err == nil) != isSound || isSound && object.(watched).GetResourceVersion() != "7" {
			t.Errorf("%s: %v, %v", line, object, err)
		}
	}
}
