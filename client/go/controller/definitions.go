package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/podplanv1"
	"podplan/rules"
)

const (
	// storageKey is the annotation by which a user chooses the stored version.
	storageKey = "podplan/storage-version"
	// schemaKey is the annotation with the hash of the schemas that every object was found to fit.
	schemaKey = "podplan.state/schema"
	// reviewPause is how long a definition stays open before its objects are looked at again.
	reviewPause = 30 * time.Second
	// restingPause follows a look that found nothing to do, which costs a request for each definition.
	restingPause = 8 * time.Second
	// storagePause lets every API server take up a new stored version before objects are written again.
	storagePause = 3 * time.Second
)

// definitions brings podplan's own CustomResourceDefinitions up to the planner's: both versions, a conversion webhook,
// and every object in the stored version.
type definitions struct {
	*process
	stored storedObjects
	// By name: what a definition and the settings were when it was last seen to, and when to do so again all the same.
	seen map[string]seenDefinition
	// By kind: the objects that the log has last named.
	mistaken map[string][]string
}

type seenDefinition struct {
	state string
	due   time.Time
}

func (d *definitions) run(ctx context.Context) {
	d.certificates.await(ctx)
	d.seen, d.mistaken = map[string]seenDefinition{}, map[string][]string{}
	var restsUntil time.Time
	pollFor(ctx, registryInterval, time.Hour, slog.LevelWarn, "cannot upgrade the CustomResourceDefinitions yet", func(ctx context.Context) error {
		if time.Now().Before(restsUntil) || d.registry.settings() == nil || d.mayWrite("") != nil {
			return nil
		}
		due, err := d.due(ctx)
		if len(due) == 0 && err == nil {
			restsUntil = time.Now().Add(restingPause)
		}
		if len(due) == 0 {
			return err
		}
		// Until the API server can reach the webhooks, a second version would hide every object.
		if revision, err := d.registry.probe(ctx); revision == 0 {
			return err
		}
		return errors.Join(err, d.upgrade(ctx, due))
	})
}

func (d *definitions) due(ctx context.Context) (names []string, err error) {
	for _, name := range definitionNames(d.planning.Client.KnownKinds()) {
		head := &metav1.PartialObjectMetadata{}
		head.SetGroupVersionKind(definitionKind)
		if failure := d.cluster.Get(ctx, client.ObjectKey{Name: name}, head); failure != nil {
			err = errors.Join(err, client.IgnoreNotFound(failure))
		} else if seen := d.seen[name]; seen.state != d.stateOf(head) || time.Now().After(seen.due) {
			names = append(names, name)
		}
	}
	return names, err
}

func (d *definitions) stateOf(definition client.Object) string {
	return hashOf([]any{definition.GetUID(), definition.GetGeneration(), definition.GetAnnotations()[storageKey], d.conversion()})
}

func (d *definitions) conversion() map[string]any {
	address := d.registry.settings().Address(d.certificates.bundle(), convertPath)
	return map[string]any{"strategy": "Webhook", "webhook": map[string]any{"conversionReviewVersions": []string{"v1"}, "clientConfig": address}}
}

func (d *definitions) upgrade(ctx context.Context, names []string) (failure error) {
	table, err := podplanv1.NewKindsClient(d.planning.Client.Conn()).Describe(ctx, &podplanv1.DescribeRequest{WithDefinitions: true})
	if err != nil {
		return err
	}
	migrations := map[*podplanv1.Kind]definition{}
	for _, kind := range table.GetKinds() {
		if name := rules.DefinitionName(kind); kind.GetDefinition() != nil && slices.Contains(names, name) {
			stored, err := d.define(ctx, kind)
			if failure = errors.Join(failure, err); err == nil && stored.isOwn() && stored.isMigrating() {
				migrations[kind] = stored
			} else if err == nil && stored.isOwn() {
				failure = errors.Join(failure, d.mendOwners(ctx, kind, stored.storageVersion()))
			}
		}
	}
	if len(migrations) > 0 {
		time.Sleep(storagePause)
	}
	for kind, stored := range migrations {
		if err := d.migrate(ctx, kind, stored); err != nil {
			d.seen[stored.GetName()] = seenDefinition{d.stateOf(stored), time.Now().Add(sweepPause)}
			failure = errors.Join(failure, fmt.Errorf("storing all of %s as %s: %w", stored.GetName(), stored.storageVersion(), err))
		}
	}
	return failure
}

// define writes one definition, if it is podplan's, and returns it as it is stored then.
func (d *definitions) define(ctx context.Context, kind *podplanv1.Kind) (stored definition, err error) {
	if stored, err = getDefinition(ctx, d.cluster, rules.DefinitionName(kind)); err != nil {
		return stored, err
	}
	pause := sweepInterval
	if stored.isOwn() {
		isOpen, err := d.redefine(ctx, kind, stored)
		if err == nil {
			err = d.cluster.Update(ctx, stored.Unstructured)
		}
		if err != nil {
			return stored, fmt.Errorf("%s: %w", stored.GetName(), err)
		}
		if isOpen {
			pause = reviewPause
		}
	}
	d.seen[stored.GetName()] = seenDefinition{d.stateOf(stored), time.Now().Add(pause)}
	return stored, nil
}

// redefine leaves the spec open to any field while an object has a mistake, since a schema would prune it unseen.
func (d *definitions) redefine(ctx context.Context, kind *podplanv1.Kind, stored definition) (isOpen bool, err error) {
	wanted := definition{&unstructured.Unstructured{}}
	if err := wanted.UnmarshalJSON(kind.GetDefinition().GetRaw()); err != nil {
		return false, err
	}
	if hash := hashOf(wanted.versions()); stored.GetAnnotations()[schemaKey] != hash {
		if isOpen, err = d.hasMistakes(ctx, kind); err != nil {
			return false, err
		}
		if isOpen {
			hash = "open"
			wanted.openSpecs()
		}
		annotate(stored, schemaKey, hash)
	}
	if err := wanted.storeAs(stored.GetAnnotations()[storageKey]); err != nil {
		return false, err
	}
	var conversion map[string]any
	err = json.Unmarshal(encoded(d.conversion()), &conversion)
	stored.spec()["versions"], stored.spec()["conversion"] = wanted.spec()["versions"], conversion
	return isOpen, err
}

func (d *definitions) hasMistakes(ctx context.Context, kind *podplanv1.Kind) (bool, error) {
	var names []string
	err := d.stored.each(ctx, kindOf(kind), func(object *unstructured.Unstructured) error {
		reviewed, err := d.stored.review(ctx, object)
		if err == nil && (reviewed == nil || slices.ContainsFunc(reviewed.GetPlan().GetWarnings(), isMistake)) {
			names = append(names, subjectName{kind.GetKind(), object.GetNamespace(), object.GetName()}.String())
		}
		return err
	})
	if last := d.mistaken[kind.GetKind()]; len(names) > 0 && !slices.Equal(names, last) {
		slog.Warn("the schema stays open to unknown fields until these objects are mended; podplan validate names each mistake",
			"definition", rules.DefinitionName(kind), "count", len(names), "first", names[:min(len(names), mostNamed)])
	}
	d.mistaken[kind.GetKind()] = names
	return len(names) > 0, err
}

func isMistake(warning *podplanv1.Reason) bool {
	return warning.GetCode() == podplanv1.ReasonCode_REASON_CODE_OBJECT_INVALID
}

func (d *definitions) mendOwners(ctx context.Context, kind *podplanv1.Kind, version string) error {
	if isStale, err := d.stored.hasStalePods(ctx, kind, version); !isStale {
		return err
	}
	return d.stored.repointOwners(ctx, kind, version)
}

// migrate has the API server write every object again, which it does in the stored version.
func (d *definitions) migrate(ctx context.Context, kind *podplanv1.Kind, stored definition) error {
	if err := d.stored.each(ctx, kindOf(kind), func(object *unstructured.Unstructured) error { return d.stored.patch(ctx, object) }); err != nil {
		return err
	}
	if err := d.stored.repointOwners(ctx, kind, stored.storageVersion()); err != nil {
		return err
	}
	latest, err := getDefinition(ctx, d.cluster, stored.GetName())
	if err != nil || latest.GetGeneration() != stored.GetGeneration() {
		return err
	}
	if err := unstructured.SetNestedStringSlice(latest.Object, []string{latest.storageVersion()}, "status", "storedVersions"); err != nil {
		return err
	}
	slog.Info("every object is in the stored version", "definition", latest.GetName(), "version", latest.storageVersion())
	return d.cluster.Status().Update(ctx, latest.Unstructured)
}
