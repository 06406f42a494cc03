package sdk

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// trim is a way to trim the objects of one kind, as the contract's Trim defines it. A nil one keeps all that any plan
// can read.
type trim struct {
	stated *pb.Trim
	root   *branch
}

// branch is what is kept at and below one field.
type branch struct {
	isWhole bool
	fields  map[string]*branch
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
	for _, path := range slices.Concat([]string{"apiVersion", "kind"}, paths) {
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
		if b.fields == nil {
			b.fields = map[string]*branch{}
		}
		if b.fields[name] == nil {
			b.fields[name] = new(branch)
		}
		b = b.fields[name]
	}
	if !hasChoice {
		b.isWhole = true
		return
	}
	chosen, _, _ = strings.Cut(chosen, "]")
	key, values, _ := strings.Cut(chosen, "=")
	b.choices = append(b.choices, choice{key, strings.Split(values, "|")})
}

// apply returns what is kept of an object. It shares what it keeps whole, and changes nothing.
func (t *trim) apply(content map[string]any) map[string]any {
	if t == nil {
		content = maps.Clone(content)
	} else {
		content = t.root.ofMap(content)
	}
	if meta := maps.Clone(mapAt(content, "metadata")); meta != nil {
		delete(meta, "managedFields")
		if annotations := mapAt(meta, "annotations"); annotations[lastApplied] != nil {
			annotations = maps.Clone(annotations)
			delete(annotations, lastApplied)
			meta["annotations"] = annotations
		}
		content["metadata"] = meta
	}
	return content
}

// Patches address lists by position and add to maps that they have seen, so no list loses an entry and no map goes
// missing.
func (b *branch) of(value any) any {
	if b.isWhole {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		return b.ofMap(value)
	case []any:
		kept := make([]any, len(value))
		for position, entry := range value {
			kept[position] = b.of(entry)
		}
		return kept
	}
	return value
}

func (b *branch) ofMap(content map[string]any) map[string]any {
	if slices.ContainsFunc(b.choices, func(c choice) bool { return slices.Contains(c.values, textAt(content, c.key)) }) {
		return content
	}
	kept := make(map[string]any, len(b.fields))
	for name, below := range b.fields {
		if value := content[name]; value != nil {
			kept[name] = below.of(value)
		}
	}
	return kept
}
