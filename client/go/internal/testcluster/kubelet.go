package testcluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// stepTime is how long the kubelet takes to notice a change, and to take each step that follows from it.
const stepTime = 60 * time.Millisecond

// Kubelet plays the kubelet of every node, and is as awkward as a real one:
//   - A status names an image in full and by its first tag, whatever the spec says.
//   - After a patch, the status stays as it was for a while. Then the container stops, and a new one starts unready.
//   - The nodes' clocks are off, and terminating pods take their time.
//   - A container does not start while a ConfigMap lacks the key of one of its variables.
//   - A resize may be deferred or infeasible.
//
// An image's tag may end in -missing, -crashing, -flapping, -lingering or -retagged. Init containers are not run.
type Kubelet struct {
	client kubernetes.Interface
	pods   cache.Store
	queue  workqueue.TypedDelayingInterface[string]

	// RestartsAtOnce has a container with a new image go from ready to ready in one report, as one without a probe can.
	RestartsAtOnce atomic.Bool

	mutex   sync.Mutex
	rations map[string]*ration
	timers  map[types.UID]map[string]time.Time
}

type ration struct {
	limit   int
	granted map[types.UID]bool
}

// Ration lets only count more pods of a namespace start their containers, until Release. Calls add up.
// It holds a rollout at a known point however slow or fast the machine is.
func (k *Kubelet) Ration(namespace string, count int) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.rations[namespace] == nil {
		k.rations[namespace] = &ration{granted: map[types.UID]bool{}}
	}
	k.rations[namespace].limit += count
}

// Release ends a namespace's ration.
func (k *Kubelet) Release(namespace string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.rations, namespace)
}

func (k *Kubelet) mayStart(pod *corev1.Pod) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	ration := k.rations[pod.Namespace]
	if ration == nil {
		return true
	}
	if len(ration.granted) < ration.limit {
		ration.granted[pod.UID] = true
	}
	return ration.granted[pod.UID]
}

func startKubelet(ctx context.Context, client kubernetes.Interface) (*Kubelet, error) {
	for name, node := range nodes {
		if err := node.register(ctx, client, name); err != nil {
			return nil, err
		}
	}
	bound := fields.OneTermNotEqualSelector("spec.nodeName", "")
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, bound)
	informer := cache.NewSharedInformer(source, &corev1.Pod{}, 0)
	kubelet := &Kubelet{
		client:  client,
		pods:    informer.GetStore(),
		queue:   workqueue.TypedNewDelayingQueue[string](),
		rations: map[string]*ration{},
		timers:  map[types.UID]map[string]time.Time{},
	}
	notice := func(pod any) {
		if key, err := cache.MetaNamespaceKeyFunc(pod); err == nil {
			kubelet.queue.AddAfter(key, stepTime)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: notice, UpdateFunc: func(_, pod any) { notice(pod) }}
	if _, err := informer.AddEventHandler(handler); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, kubelet.queue.ShutDown)
	for range 8 {
		go kubelet.work(ctx)
	}
	return kubelet, nil
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, closed := k.queue.Get()
		if closed {
			return
		}
		if pod, exists, _ := k.pods.GetByKey(key); exists {
			next := k.newStep(ctx, pod.(*corev1.Pod))
			if err := k.take(ctx, next); next.isWaiting || err != nil && !apierrors.IsNotFound(err) {
				k.queue.AddAfter(key, stepTime)
			}
		}
		k.queue.Done(key)
	}
}

func (k *Kubelet) newStep(ctx context.Context, pod *corev1.Pod) *step {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.timers[pod.UID] == nil {
		k.timers[pod.UID] = map[string]time.Time{}
	}
	return &step{
		pod: pod.DeepCopy(), node: nodes[pod.Spec.NodeName], timers: k.timers[pod.UID], restartsAtOnce: k.RestartsAtOnce.Load(),
		mayStart: func() bool { return k.mayStart(pod) },
		hasKey: func(source *corev1.ConfigMapKeySelector) bool {
			found, err := k.client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, source.Name, metav1.GetOptions{})
			return err == nil && found.Data[source.Key] != ""
		},
		neighbours: func() []*corev1.Pod { return k.neighboursOf(pod) },
	}
}

// Pods returns those of a namespace that have a node. They must not be changed.
func (k *Kubelet) Pods(namespace string) (found []*corev1.Pod) {
	for _, entry := range k.pods.List() {
		if pod := entry.(*corev1.Pod); pod.Namespace == namespace {
			found = append(found, pod)
		}
	}
	return found
}

func (k *Kubelet) neighboursOf(pod *corev1.Pod) (found []*corev1.Pod) {
	for _, entry := range k.pods.List() {
		if other := entry.(*corev1.Pod); other.Spec.NodeName == pod.Spec.NodeName && other.UID != pod.UID {
			found = append(found, other)
		}
	}
	return found
}

// take moves a pod one step towards its spec. The event of that write brings the next step.
func (k *Kubelet) take(ctx context.Context, next *step) error {
	pod := next.pod
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		if !next.hasShutDown() {
			return nil
		}
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		return pods.Delete(ctx, pod.Name, *options)
	}
	before := pod.Status.DeepCopy()
	if next.advance(); equality.Semantic.DeepEqual(*before, pod.Status) {
		return nil
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
