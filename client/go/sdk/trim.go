package sdk

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// trim is a way to trim the objects of one kind, as the contract's Trim defines it. A nil one keeps all that any plan
// can read.
type trim struct {
	stated *pb.Trim
	root   *branch
}

// branch is what is kept at and below one field.
type branch struct {
	isWhole bool
	name    string
	fields  []*branch
	// choices are the entries of a list that are kept whole.
	choices []choice
}

type choice struct {
	key    string
	values []string
}

var generatedTrims = func() map[schema.GroupKind]*trim {
	trims := map[schema.GroupKind]*trim{}
	for name, kind := range generatedKinds.byName {
		if len(kind.GetFields()) > 0 {
			trims[name] = newTrim(name, kind.GetFields())
		}
	}
	return trims
}()

func newTrim(kind schema.GroupKind, paths []string) *trim {
	t := &trim{stated: &pb.Trim{Group: kind.Group, Kind: kind.Kind, Kept: paths}, root: new(branch)}
	for _, path := range paths {
		t.root.add(path)
	}
	return t
}

// with returns a trim that also keeps these paths. It returns t itself if t keeps them already.
func (t *trim) with(paths []string) *trim {
	if t == nil || slices.Contains(paths, "*") {
		return nil
	}
	kept := t.stated.GetKept()
	added := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(kept, path) })
	if len(added) == 0 {
		return t
	}
	return newTrim(groupKindIn(t.stated), slices.Concat(kept, added))
}

// add keeps a path. A choice ends it, so the entries that are chosen are kept whole.
func (b *branch) add(path string) {
	names, chosen, hasChoice := strings.Cut(path, "[")
	for name := range strings.SplitSeq(names, ".") {
		at := slices.IndexFunc(b.fields, func(field *branch) bool { return field.name == name })
		if at < 0 {
			at, b.fields = len(b.fields), append(b.fields, &branch{name: name})
		}
		b = b.fields[at]
	}
	if !hasChoice {
		b.isWhole = true
		return
	}
	chosen, _, _ = strings.Cut(chosen, "]")
	key, values, _ := strings.Cut(chosen, "=")
	b.choices = append(b.choices, choice{key, strings.Split(values, "|")})
}

// field returns nil for a name that the branch lacks.
func (b *branch) field(name []byte) *branch {
	if b == nil {
		return nil
	}
	for _, field := range b.fields {
		if field.name == string(name) {
			return field
		}
	}
	return nil
}

// below is what is kept of a field, or nil.
func (b *branch) below(name []byte) *branch {
	if b != nil && b.isWhole {
		return whole
	}
	return b.field(name)
}

func (b *branch) choosesBy(key []byte) bool {
	return slices.ContainsFunc(b.choices, func(c choice) bool { return c.key == string(key) })
}

func (b *branch) chooses(key, value []byte) bool {
	return slices.ContainsFunc(b.choices, func(c choice) bool { return c.key == string(key) && slices.Contains(c.values, string(value)) })
}
