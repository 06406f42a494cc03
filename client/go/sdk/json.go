package sdk

import (
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var (
	whole = &branch{isWhole: true}
	// unread is what no plan reads of any kind. The kind itself is written first, and so left out here.
	unread = &branch{fields: []*branch{
		{name: "apiVersion", isWhole: true}, {name: "kind", isWhole: true},
		{name: "metadata", fields: []*branch{
			{name: "managedFields", isWhole: true}, {name: "annotations", fields: []*branch{{name: lastApplied, isWhole: true}}},
		}},
	}}
	writers = sync.Pool{New: func() any { return new(jsonWriter) }}
)

// jsonWriter copies what a trim keeps of an object's text, which it never decodes.
type jsonWriter struct {
	text []byte
}

// object replaces the text.
func (w *jsonWriter) object(apiVersion, kind string, content gjson.Result, trim *trim) {
	root := whole
	if trim != nil {
		root = trim.root
	}
	w.text = strconv.AppendQuote(append(w.text[:0], `{"apiVersion":`...), apiVersion)
	w.text = strconv.AppendQuote(append(w.text, `,"kind":`...), kind)
	w.fields(content, root, unread)
	w.text = append(w.text, '}')
}

// value drops no entry of a list and no map, since patches address lists by position and add to maps they have seen.
func (w *jsonWriter) value(value gjson.Result, kept, dropped *branch) {
	switch {
	case value.Type != gjson.JSON, kept.isWhole && dropped == nil:
		w.text = append(w.text, value.Raw...)
	case value.IsObject():
		w.text = append(w.text, '{')
		w.fields(value, kept, dropped)
		w.text = append(w.text, '}')
	default:
		w.text = append(w.text, '[')
		value.ForEach(func(_, entry gjson.Result) bool {
			w.comma()
			w.value(entry, kept, nil)
			return true
		})
		w.text = append(w.text, ']')
	}
}

func (w *jsonWriter) fields(content gjson.Result, kept, dropped *branch) {
	keepsAll := kept.keepsWhole(content)
	content.ForEach(func(key, value gjson.Result) bool {
		keep, drop := whole, dropped.field(key.Str)
		if !keepsAll {
			keep = kept.field(key.Str)
		}
		if keep != nil && (drop == nil || !drop.isWhole) && (keepsAll || value.Type != gjson.Null) {
			w.comma()
			w.text = append(append(w.text, key.Raw...), ':')
			w.value(value, keep, drop)
		}
		return true
	})
}

func (w *jsonWriter) comma() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}

// field returns nil for a name that the branch lacks.
func (b *branch) field(name string) *branch {
	if b == nil {
		return nil
	}
	if at := slices.IndexFunc(b.fields, func(field *branch) bool { return field.name == name }); at >= 0 {
		return b.fields[at]
	}
	return nil
}
