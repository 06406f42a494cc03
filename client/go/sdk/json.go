package sdk

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var (
	whole   = &branch{isWhole: true}
	writers = sync.Pool{New: func() any { return new(jsonWriter) }}
)

// jsonWriter writes what a trim keeps of an object. Making a trimmed copy for json.Marshal takes three times as long.
type jsonWriter struct {
	text []byte
	err  error
}

// object replaces the text.
func (w *jsonWriter) object(content map[string]any, trim *trim) {
	root := whole
	if trim != nil {
		root = trim.root
	}
	w.text, w.err = w.text[:0], nil
	w.value(withoutUnread(content), root)
}

// withoutUnread drops what no plan reads of any kind. It shares the rest, and changes nothing.
func withoutUnread(content map[string]any) map[string]any {
	content, meta := maps.Clone(content), maps.Clone(mapAt(content, "metadata"))
	delete(meta, "managedFields")
	if annotations := mapAt(meta, "annotations"); annotations[lastApplied] != nil {
		annotations = maps.Clone(annotations)
		delete(annotations, lastApplied)
		meta["annotations"] = annotations
	}
	content["metadata"] = meta
	return content
}

// value drops no entry of a list and no map, since patches address lists by position and add to maps they have seen.
func (w *jsonWriter) value(value any, kept *branch) {
	switch value := value.(type) {
	case string:
		w.string(value)
	case bool:
		w.text = strconv.AppendBool(w.text, value)
	case int64:
		w.text = strconv.AppendInt(w.text, value, 10)
	case map[string]any:
		w.text = append(w.text, '{')
		w.fields(value, kept)
		w.text = append(w.text, '}')
	case []any:
		w.text = append(w.text, '[')
		for _, entry := range value {
			w.comma()
			w.value(entry, kept)
		}
		w.text = append(w.text, ']')
	default:
		w.marshal(value)
	}
}

func (w *jsonWriter) fields(content map[string]any, kept *branch) {
	if !kept.keepsWhole(content) {
		for _, field := range kept.fields {
			if value := content[field.name]; value != nil {
				w.field(field.name, value, field)
			}
		}
		return
	}
	names := make([]string, 0, 16)
	for name := range content {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		w.field(name, content[name], whole)
	}
}

func (w *jsonWriter) field(name string, value any, kept *branch) {
	w.comma()
	w.string(name)
	w.text = append(w.text, ':')
	w.value(value, kept)
}

func (w *jsonWriter) comma() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}

// string leaves all escaping to the library.
func (w *jsonWriter) string(value string) {
	for i := range len(value) {
		if char := value[i]; char < ' ' || char >= utf8.RuneSelf || char == '"' || char == '\\' {
			w.marshal(value)
			return
		}
	}
	w.text = append(append(append(w.text, '"'), value...), '"')
}

func (w *jsonWriter) marshal(value any) {
	text, err := json.Marshal(value)
	if err != nil {
		w.err = err
	}
	w.text = append(w.text, text...)
}
