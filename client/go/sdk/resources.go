package sdk

import (
	"bytes"
	"slices"
	"sync"

	"google.golang.org/grpc/mem"
)

// resources is what was cut from a pod's JSON. Few requests want it, so the whole is put together only for those.
type resources struct {
	text []byte
	// spans say where the pieces of text were in the whole.
	spans []span

	once sync.Once
	item mem.SliceBuffer
}

func resourcesIn(whole []byte, spans []span) *resources {
	r := &resources{text: make([]byte, 0, spanned(spans)), spans: slices.Clone(spans)}
	for _, span := range spans {
		r.text = append(r.text, whole[span.from:span.to]...)
	}
	return r
}

// itemWith frames the whole, given the rest of it.
func (r *resources) itemWith(rest []byte) mem.SliceBuffer {
	r.once.Do(func() {
		whole, cut := make([]byte, 0, len(rest)+len(r.text)), r.text
		for _, span := range r.spans {
			before, size := span.from-len(whole), span.to-span.from
			whole = append(append(whole, rest[:before]...), cut[:size]...)
			rest, cut = rest[before:], cut[size:]
		}
		r.item = asItem(append(whole, rest...), nil)
	})
	return r.item
}

func (r *resources) equal(other *resources) bool {
	if r == nil || other == nil {
		return r == other
	}
	return bytes.Equal(r.text, other.text) && slices.Equal(r.spans, other.spans)
}
