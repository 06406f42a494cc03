package sdk

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

func podAt(namespace, name string, version int) *Object {
	return must(encodeJSON(fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":%q,"name":%q,"uid":%[2]q,"resourceVersion":"%d"}}`,
		namespace, name, version)))
}

func TestAViewPassesACheckpointOnceItHoldsWhatWasListed(t *testing.T) {
	for name, c := range map[string]struct {
		view                     []*Object
		passes, passesEverywhere bool
	}{
		"a change is missing":    {[]*Object{podAt("shop", "a", 4)}, false, false},
		"a deletion is missing":  {[]*Object{podAt("shop", "gone", 3), podAt("shop", "a", 5)}, false, false},
		"a quiet kind":           {[]*Object{podAt("other", "b", 3), podAt("shop", "a", 5)}, true, false},
		"the watch has moved on": {[]*Object{podAt("shop", "a", 5), podAt("shop", "new", 10)}, true, true},
	} {
		view := newCollection(collectionKey{})
		for _, pod := range c.view {
			must(0, view.put(pod))
		}
		askedAt := time.Now()
		edited := askedAt.Add(-time.Second)
		passes := view.pass(&checkpoint{namespace: "shop", askedAt: askedAt, version: 9, newest: 5, uids: map[string]bool{"a": true}})
		if passes != c.passes || view.isCurrent("shop", edited) != c.passes || view.isCurrent("other", edited) != c.passesEverywhere {
			t.Errorf("%s: %v, current at %v", name, passes, view.currentAt)
		}
		if view.isCurrent("shop", askedAt.Add(time.Second)) {
			t.Errorf("%s: the checkpoint answers for a later edit", name)
		}
	}
}

func TestOnlyANewGenerationIsAnEdit(t *testing.T) {
	store := NewMemoryStore()
	put := func(uid string, generation, version int) *specVersion {
		must(0, store.Put(parse(fmt.Sprintf(`{"apiVersion":"apps.kruise.io/v1alpha1","kind":"CloneSet",
			"metadata":{"name":"web","uid":%q,"generation":%d,"resourceVersion":"%d"}}`, uid, generation, version))))
		return must(store.Get(t.Context(), CloneSet, "", "web")).spec
	}
	created, newStatus, scaled, recreated := put("a", 1, 1), put("a", 1, 2), put("a", 2, 3), put("b", 2, 4)
	if newStatus != created || scaled == created || recreated == scaled {
		t.Errorf("got %v, %v, %v, %v", created, newStatus, scaled, recreated)
	}
}

func TestAReaderThatComesBackIsToldWhenTheNextListIsDue(t *testing.T) {
	view, listedAt := newCollection(collectionKey{}), time.Now()
	view.noteCurrent("shop", listedAt)
	_, err := view.checkpointAfter(t.Context(), "shop", listedAt.Add(time.Millisecond), waiting{spacing: time.Hour, comesBack: true})
	result, failure := resultOf(Report{Err: errors.Join(err)}, listedAt)
	if !errors.Is(err, errBehind) || failure != nil || result.RequeueAfter != time.Hour {
		t.Errorf("got %v, %+v, %v", err, result, failure)
	}
}
