package testcluster

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// stepTime is how long the kubelet takes to notice a change, and to take each step that follows from it.
const stepTime = 60 * time.Millisecond

// Kubelet plays the kubelet of every node. It starts containers, restarts those whose image changes, honours readiness
// gates and finishes deletions. An image whose name ends in "-missing" cannot be pulled.
type Kubelet struct {
	client kubernetes.Interface
	pods   cache.Store
	queue  workqueue.TypedDelayingInterface[string]

	mutex   sync.Mutex
	rations map[string]*ration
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
	for name, zone := range map[string]string{"a-1": "a", "a-2": "a", "b-1": "b", "b-2": "b"} {
		if err := registerNode(ctx, client, name, zone); err != nil {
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

func registerNode(ctx context.Context, client kubernetes.Interface, name, zone string) error {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("500"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone},
		},
		Status: corev1.NodeStatus{
			Capacity:    room,
			Allocatable: room,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	nodes := client.CoreV1().Nodes()
	if _, err := nodes.Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	// Admission taints every new node as not ready.
	_, err := nodes.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, closed := k.queue.Get()
		if closed {
			return
		}
		if pod, exists, _ := k.pods.GetByKey(key); exists {
			if err := k.step(ctx, pod.(*corev1.Pod)); err != nil && !apierrors.IsNotFound(err) {
				k.queue.AddAfter(key, stepTime)
			}
		}
		k.queue.Done(key)
	}
}

var errRationed = errors.New("the pod may not start yet")

// step moves a pod one step towards its spec. The event of that write brings the next step; an error, a retry.
func (k *Kubelet) step(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		return pods.Delete(ctx, pod.Name, *options)
	}
	var held error
	next := pod.DeepCopy()
	advance(next, func() bool {
		if !k.mayStart(pod) {
			held = errRationed
		}
		return held == nil
	})
	if equality.Semantic.DeepEqual(pod.Status, next.Status) {
		return held
	}
	_, err := pods.UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}
