package sdk

import (
	"io"
	"strconv"
	"sync"

	"github.com/go-faster/jx"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var (
	whole = &branch{isWhole: true}
	// unreadMetadata is what no plan reads of any kind.
	unreadMetadata = &branch{fields: []*branch{
		{name: "managedFields", isWhole: true}, {name: "annotations", fields: []*branch{{name: lastApplied, isWhole: true}}},
	}}
	trimmers = sync.Pool{New: func() any { return new(trimmer) }}
)

// trimmer copies what a trim keeps of an object's text, and describes the object in the same pass.
type trimmer struct {
	text []byte
	// aside reads a value again that the pass has gone by.
	aside jx.Decoder
}

// object replaces the text. The kind is written first, where the planner looks for it.
func (t *trimmer) object(d *jx.Decoder, o *Object, kept *branch) error {
	t.text = strconv.AppendQuote(append(t.text[:0], `{"apiVersion":`...), o.APIVersion)
	t.text = strconv.AppendQuote(append(t.text, `,"kind":`...), o.Kind)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "apiVersion", "kind":
			return d.Skip()
		case "metadata":
			return t.metadata(d, o, kept.below(key))
		}
		start := len(t.text)
		if err := t.field(d, key, kept, nil); err != nil || string(key) != "status" || o.groupKind() != podKind.GroupKind() {
			return err
		}
		// Nothing is written for a status of null.
		t.aside.ResetBytes(t.text[min(start+len(`,"status":`), len(t.text)):])
		o.milestones = milestonesOf(&t.aside)
		return nil
	})
	t.text = append(t.text, '}')
	return err
}

// metadata describes the object even by fields that are not kept.
func (t *trimmer) metadata(d *jx.Decoder, o *Object, kept *branch) error {
	t.text = append(t.text, `,"metadata":{`...)
	err := eachField(d, func(d *jx.Decoder, key []byte) error {
		if unreadMetadata.field(key) != nil {
			return t.field(d, key, kept, unreadMetadata)
		}
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		t.aside.ResetBytes(raw)
		o.readMetadata(key, &t.aside)
		if keep := kept.below(key); keep == nil || !keep.isWhole {
			t.aside.ResetBytes(raw)
			return t.field(&t.aside, key, kept, nil)
		} else if kept.isWhole || raw.Type() != jx.Null {
			t.key(key)
			t.text = append(t.text, raw...)
		}
		return nil
	})
	t.text = append(t.text, '}')
	return err
}

// field takes the branches of the map that holds it.
func (t *trimmer) field(d *jx.Decoder, key []byte, kept, dropped *branch) error {
	keep, drop := kept.below(key), dropped.field(key)
	if keep == nil || (drop != nil && drop.isWhole) || (!kept.isWhole && d.Next() == jx.Null) {
		return d.Skip()
	}
	t.key(key)
	return t.value(d, keep, drop)
}

// value drops no entry of a list and no map, since patches address lists by position and add to maps they have seen.
func (t *trimmer) value(d *jx.Decoder, kept, dropped *branch) (err error) {
	switch next := d.Next(); {
	case next != jx.Object && next != jx.Array, kept.isWhole && dropped == nil:
		t.text, err = d.RawAppend(t.text)
		return err
	case next == jx.Array:
		t.text = append(t.text, '[')
		err = d.Arr(func(d *jx.Decoder) error {
			t.comma()
			return t.value(d, kept, nil)
		})
		t.text = append(t.text, ']')
		return err
	case len(kept.choices) > 0:
		return t.choice(d, kept)
	}
	return t.fields(d, kept, dropped)
}

func (t *trimmer) fields(d *jx.Decoder, kept, dropped *branch) error {
	t.text = append(t.text, '{')
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error { return t.field(d, key, kept, dropped) })
	t.text = append(t.text, '}')
	return err
}

// choice keeps a map whole if one of its fields says so, wherever in it that comes.
func (t *trimmer) choice(d *jx.Decoder, kept *branch) error {
	isChosen := false
	err := d.Capture(func(d *jx.Decoder) error {
		return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			if !kept.choosesBy(key) {
				return d.Skip()
			}
			value, err := textOf(d)
			isChosen = isChosen || kept.chooses(key, value)
			return err
		})
	})
	if err != nil {
		return err
	} else if isChosen {
		return t.value(d, whole, nil)
	}
	return t.fields(d, kept, nil)
}

func (t *trimmer) key(key []byte) {
	t.comma()
	quoted := jx.Writer{Buf: t.text}
	quoted.ByteStr(key)
	t.text = append(quoted.Buf, ':')
}

func (t *trimmer) comma() {
	if last := t.text[len(t.text)-1]; last != '{' && last != '[' {
		t.text = append(t.text, ',')
	}
}

// eachFieldOf fails unless the text is one JSON object, and no more.
func eachFieldOf(text []byte, read func(d *jx.Decoder, key []byte) error) error {
	d := jx.DecodeBytes(text)
	if err := d.ObjBytes(read); err != nil {
		return err
	} else if d.Skip() != io.EOF {
		return errNotAnObject
	}
	return nil
}

// eachField takes anything but a map for an empty one. What is wrong with an object is the planner's to say.
func eachField(d *jx.Decoder, read func(d *jx.Decoder, key []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(read)
}

// eachEntry is as lenient, for a list.
func eachEntry(d *jx.Decoder, read func(d *jx.Decoder) error) error {
	if d.Next() != jx.Array {
		return d.Skip()
	}
	return d.Arr(read)
}

// textOf is as lenient, for a string. The bytes are the decoder's.
func textOf(d *jx.Decoder) ([]byte, error) {
	if d.Next() != jx.String {
		return nil, d.Skip()
	}
	return d.StrBytes()
}
