package sdk

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// jsonWriter writes compact JSON with sorted keys, without reflection.
type jsonWriter struct {
	text []byte
	// resources are the spans of text that hold containers' resources, each with its leading comma.
	resources []span
	// entries is a stack of the entries of the maps being written.
	entries []entry
	err     error
}

type entry struct {
	key   string
	value any
}

type span struct{ from, to int }

func spanned(spans []span) (size int) {
	for _, span := range spans {
		size += span.to - span.from
	}
	return size
}

func (w *jsonWriter) reset() {
	w.text, w.resources, w.err = w.text[:0], w.resources[:0], nil
}

func (w *jsonWriter) char(char byte) {
	w.text = append(w.text, char)
}

// next starts an entry of a map or a list.
func (w *jsonWriter) next() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.char(',')
	}
}

// key starts a field whose name needs no escaping.
func (w *jsonWriter) key(name string) {
	w.next()
	w.text = append(append(append(w.text, '"'), name...), '"', ':')
}

// fields copies those of the named fields that are set.
func (w *jsonWriter) fields(content map[string]any, names ...string) {
	for _, name := range names {
		w.field(name, content[name])
	}
}

// field writes a value, if it is set.
func (w *jsonWriter) field(name string, value any) {
	if value != nil {
		w.key(name)
		w.value(value)
	}
}

// within writes the map in a field, if there is one, with the fields that write gives it.
func (w *jsonWriter) within(content map[string]any, name string, write func(map[string]any)) {
	if inner, ok := content[name].(map[string]any); ok {
		w.key(name)
		w.char('{')
		write(inner)
		w.char('}')
	}
}

// each is like within for a list of maps, which keeps its length and order.
func (w *jsonWriter) each(content map[string]any, name string, write func(map[string]any)) {
	list, ok := content[name].([]any)
	if !ok {
		return
	}
	w.key(name)
	w.char('[')
	for _, entry := range list {
		inner, _ := entry.(map[string]any)
		w.next()
		w.char('{')
		write(inner)
		w.char('}')
	}
	w.char(']')
}

// allBut copies every field except those named.
func (w *jsonWriter) allBut(content map[string]any, omitted ...string) {
	base := len(w.entries)
	for key, value := range content {
		if !slices.Contains(omitted, key) {
			w.entries = append(w.entries, entry{key, value})
		}
	}
	entries := w.entries[base:]
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for _, entry := range entries {
		w.next()
		w.quoted(entry.key)
		w.char(':')
		w.value(entry.value)
	}
	clear(w.entries[base:])
	w.entries = w.entries[:base]
}

func (w *jsonWriter) value(value any) {
	switch value := value.(type) {
	case string:
		w.quoted(value)
	case bool:
		w.text = strconv.AppendBool(w.text, value)
	case int64:
		w.text = strconv.AppendInt(w.text, value, 10)
	case map[string]any:
		w.char('{')
		w.allBut(value)
		w.char('}')
	case []any:
		w.char('[')
		for _, entry := range value {
			w.next()
			w.value(entry)
		}
		w.char(']')
	default:
		w.marshalled(value)
	}
}

func (w *jsonWriter) marshalled(value any) {
	text, err := json.Marshal(value)
	if err != nil {
		w.err = err
	}
	w.text = append(w.text, text...)
}

// special marks the first of eight bytes that does not stand for itself in a JSON string. Later marks may be wrong.
func special(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs
}

func wordOf(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// isPlain tells whether a string stands for itself between quotes.
func isPlain(value string) bool {
	if len(value) < 8 {
		for i := range len(value) {
			if char := value[i]; char < ' ' || char >= utf8.RuneSelf || char == '"' || char == '\\' {
				return false
			}
		}
		return true
	}
	// The last word overlaps the one before, so that no byte is left over.
	marks := special(wordOf(value[len(value)-8:]))
	for ; len(value) > 8 && marks == 0; value = value[8:] {
		marks = special(wordOf(value))
	}
	return marks == 0
}

func (w *jsonWriter) quoted(value string) {
	if isPlain(value) {
		w.text = append(append(append(w.text, '"'), value...), '"')
	} else {
		w.escaped(value)
	}
}

// escaped copies eight bytes at a time, and takes back what follows one that needs an escape.
func (w *jsonWriter) escaped(value string) {
	text, rest := append(w.text, '"'), value
	for rest != "" {
		if len(rest) >= 8 {
			word := wordOf(rest)
			text = binary.LittleEndian.AppendUint64(text, word)
			marks := special(word)
			if marks == 0 {
				rest = rest[8:]
				continue
			}
			plain := bits.TrailingZeros64(marks) / 8
			text, rest = text[:len(text)-8+plain], rest[plain:]
		}
		switch char := rest[0]; {
		case char == '"' || char == '\\':
			text = append(text, '\\', char)
		case char < ' ' || char >= utf8.RuneSelf:
			w.marshalled(value)
			return
		default:
			text = append(text, char)
		}
		rest = rest[1:]
	}
	w.text = append(text, '"')
}
