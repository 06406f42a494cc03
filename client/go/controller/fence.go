package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientretry "k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/rules"
	"podplan/sdk"
)

const (
	// fenceTrust is how long one look at the fence lets writes through.
	fenceTrust = 500 * time.Millisecond
	// fenceSettling lets every API server take up a new validation, and OpenKruise's last writes land.
	fenceSettling = 2 * time.Second
	// fenceRising is how long a policy may deny nothing after it got its first workload.
	fenceRising = 10 * time.Second
)

var (
	errFenceDown   = errors.New("the fence against OpenKruise does not hold")
	errNotInForce  = errors.New("the fence is not in force for it yet")
	errHandingBack = errors.New("it is being handed back")
)

// fence keeps the validations of the policy that [rules.Fenced] describes, and tells where that holds.
type fence struct {
	cluster client.Client
	config  Config

	mutex    sync.Mutex
	lookedAt time.Time
	raisedAt time.Time
	fault    error
	// By uid: the workloads in the policy, and when each was first seen to be in force.
	fenced   map[string]rules.Fenced
	provedAt map[string]time.Time
}

func (f *fence) key() client.ObjectKey {
	return client.ObjectKey{Name: f.config.WebhookConfig + "-fence"}
}

// has goes by the last look.
func (f *fence) has(uid string) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	_, isFenced := f.fenced[uid]
	return isFenced
}

// look returns the workloads in the policy, and why it does not hold, if so. The map must not be changed.
func (f *fence) look(ctx context.Context) (map[string]rules.Fenced, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.refresh(ctx)
	return f.fenced, f.fault
}

// holdsSince returns a time since which OpenKruise has not written for a workload that podplan runs.
func (f *fence) holdsSince(ctx context.Context, uid string) (time.Time, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.refresh(ctx)
	proved, isProved := f.provedAt[uid]
	switch since := proved.Add(fenceSettling); {
	case f.fault != nil:
		return since, f.fault
	case f.fenced[uid].IsLeaving:
		return since, errHandingBack
	case !isProved || time.Now().Before(since):
		return since, errNotInForce
	default:
		return since, nil
	}
}

// refresh needs the lock.
func (f *fence) refresh(ctx context.Context) {
	if time.Since(f.lookedAt) < fenceTrust {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	f.lookedAt, f.fault = time.Now(), nil
	if err := f.inspect(ctx); err != nil {
		f.provedAt, f.fault = nil, fmt.Errorf("%w: %w", errFenceDown, err)
	}
}

func (f *fence) inspect(ctx context.Context) error {
	var policy registration.ValidatingAdmissionPolicy
	if err := f.cluster.Get(ctx, f.key(), &policy); err != nil {
		if apierrors.IsNotFound(err) {
			f.fenced = nil
		}
		return err
	}
	var revision int64
	f.fenced = map[string]rules.Fenced{}
	for _, validation := range policy.Spec.Validations {
		if workload, isOne := rules.FencedBy(validation); isOne {
			f.fenced[workload.UID] = workload
		}
		revision = max(revision, rules.FenceRevision(validation.Message))
	}
	if err := f.checkAccounts(ctx, &policy); err != nil || len(f.fenced) == 0 {
		f.provedAt = nil
		return err
	}
	return f.prove(ctx, revision)
}

// prove tries what the policy must deny. Until its latest revision does, only the workloads from before are proved.
func (f *fence) prove(ctx context.Context, latest int64) error {
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: f.config.Namespace, UID: rules.FenceProbe}
	probe := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: f.config.Namespace, Name: rules.FenceProbe, OwnerReferences: []metav1.OwnerReference{owner},
	}}
	err := f.cluster.Create(ctx, probe, client.DryRunAll)
	if err == nil && len(f.provedAt) == 0 && time.Since(f.raisedAt) < fenceRising {
		return nil
	} else if err == nil {
		return fmt.Errorf("the policy %s denies nothing; its binding may be missing", f.key().Name)
	}
	inForce := rules.FenceRevision(err.Error())
	if inForce == 0 {
		return err
	}
	proved := map[string]time.Time{}
	for uid := range f.fenced {
		if at, wasProved := f.provedAt[uid]; wasProved {
			proved[uid] = at
		} else if inForce == latest {
			proved[uid] = time.Now()
		}
	}
	f.provedAt, f.raisedAt = proved, time.Time{}
	return nil
}

func (f *fence) checkAccounts(ctx context.Context, policy *registration.ValidatingAdmissionPolicy) error {
	accounts, err := f.accounts(ctx)
	if err == nil && len(accounts) == 0 {
		err = fmt.Errorf("there is no Deployment %s/%s to tell OpenKruise's account by", f.config.KruiseNamespace, openKruise.manager)
	}
	for _, account := range accounts {
		user := strconv.Quote("system:serviceaccount:" + f.config.KruiseNamespace + ":" + account)
		if !slices.ContainsFunc(policy.Spec.MatchConditions, func(c registration.MatchCondition) bool { return strings.Contains(c.Expression, user) }) {
			return fmt.Errorf("OpenKruise runs under the account %s; set the chart's kruiseAccount to that", account)
		}
	}
	return err
}

// accounts are those of OpenKruise's manager, and of the pod that leads, which may be an older one.
func (f *fence) accounts(ctx context.Context) (accounts []string, err error) {
	var manager appsv1.Deployment
	var lease coordinationv1.Lease
	var leader corev1.Pod
	get := func(name string, object client.Object) {
		if name != "" {
			err = errors.Join(err, client.IgnoreNotFound(f.cluster.Get(ctx, client.ObjectKey{Namespace: f.config.KruiseNamespace, Name: name}, object)))
		}
	}
	get(openKruise.manager, &manager)
	get(openKruise.lease, &lease)
	holder, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	get(holder, &leader)
	if manager.Name != "" {
		accounts = append(accounts, cmp.Or(manager.Spec.Template.Spec.ServiceAccountName, "default"))
	}
	if leader.Name != "" {
		accounts = append(accounts, leader.Spec.ServiceAccountName)
	}
	return accounts, err
}

// attach binds the policy to all that it matches, or to nothing. While it is bound, the API server spends time on it for
// every write of a pod.
func (f *fence) attach(ctx context.Context, isAttached bool) error {
	var scope *registration.MatchResources
	if !isAttached {
		scope = &registration.MatchResources{ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"podplan/fence": "unused"}}}
	}
	binding := &registration.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: f.key().Name}}
	patch := encoded(map[string]any{"spec": map[string]any{"matchResources": scope}})
	return client.IgnoreNotFound(f.cluster.Patch(ctx, binding, client.RawPatch(types.MergePatchType, patch)))
}

// forgetOthers takes out an earlier workload of this name, whose entry would deny its successor's claims.
func (f *fence) forgetOthers(ctx context.Context, kind string, name client.ObjectKey, current *sdk.Object) (err error) {
	f.mutex.Lock()
	all := f.fenced
	f.mutex.Unlock()
	for uid, workload := range all {
		if workload.Kind == kind && workload.Namespace == name.Namespace && workload.Name == name.Name && (current == nil || current.UID != uid) {
			err = errors.Join(err, f.set(ctx, uid, nil))
		}
	}
	return err
}

// set puts a workload into the policy, or with nil takes the one of this uid out.
func (f *fence) set(ctx context.Context, uid string, workload *rules.Fenced) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.lookedAt = time.Time{}
	defer f.refresh(ctx)
	return clientretry.RetryOnConflict(clientretry.DefaultRetry, func() error {
		var policy registration.ValidatingAdmissionPolicy
		if err := f.cluster.Get(ctx, f.key(), &policy); err != nil {
			return err
		}
		var own, wanted, others []registration.Validation
		for _, validation := range policy.Spec.Validations {
			if fenced, isOne := rules.FencedBy(validation); isOne && fenced.UID == uid {
				own = append(own, validation)
			} else if isOne {
				others = append(others, validation)
			}
		}
		// The command line may have lifted it meanwhile.
		if workload != nil && (own != nil || !workload.IsLeaving) {
			wanted = append(wanted, workload.Validation())
		}
		if reflect.DeepEqual(own, wanted) {
			return nil
		}
		if own == nil && others == nil {
			f.raisedAt = time.Now()
		}
		policy.Spec.Validations = slices.Concat([]registration.Validation{rules.ProbeValidation(policy.Generation + 1)}, others, wanted)
		return f.cluster.Update(ctx, &policy)
	})
}
