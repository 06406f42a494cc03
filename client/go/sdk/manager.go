package sdk

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// defaultRenewDeadline is controller-runtime's.
const defaultRenewDeadline = 10 * time.Second

// Manager is a manager that shows its lease. A driver that is set up with it writes only while that is held.
type Manager struct {
	manager.Manager
	// Lease is nil without leader election.
	Lease *Lease
}

// NewManager takes the place of controller-runtime's, with the same options.
func NewManager(config *rest.Config, options manager.Options) (m *Manager, err error) {
	m = new(Manager)
	events := new(electionEvents)
	if options.LeaderElection {
		options.RenewDeadline = new(ptr.Deref(options.RenewDeadline, defaultRenewDeadline))
		lock, err := lockOf(config, options, events)
		if err != nil {
			return nil, err
		}
		m.Lease = NewLease(lock, *options.RenewDeadline)
		options.LeaderElectionResourceLockInterface = m.Lease
	}
	if options.Logger.GetSink() == nil {
		options.Logger = log.Log
	}
	options.Logger = options.Logger.WithSink(quietStop{options.Logger.GetSink()})
	if m.Manager, err = manager.New(config, options); err != nil {
		return nil, err
	}
	if m.Lease != nil {
		events.EventRecorder = m.GetEventRecorderFor(m.Lease.Identity())
	}
	return m, nil
}

// lockOf makes the lock that the manager would have made.
func lockOf(config *rest.Config, options manager.Options, events *electionEvents) (resourcelock.Interface, error) {
	if given := options.LeaderElectionResourceLockInterface; given != nil {
		return given, nil
	}
	if options.LeaderElectionConfig != nil {
		config = options.LeaderElectionConfig
	}
	return leaderelection.NewResourceLock(rest.CopyConfig(config), events, leaderelection.Options{
		LeaderElection:             true,
		LeaderElectionResourceLock: options.LeaderElectionResourceLock,
		LeaderElectionID:           options.LeaderElectionID,
		LeaderElectionNamespace:    options.LeaderElectionNamespace,
		RenewDeadline:              *options.RenewDeadline,
		LeaderLabels:               options.LeaderElectionLabels,
	})
}

// electionEvents gets its recorder late, since the lock must exist before the manager that provides one.
type electionEvents struct{ record.EventRecorder }

func (e *electionEvents) GetEventRecorderFor(string) record.EventRecorder { return e }

// quietStop drops the error that a manager logs whenever it ends its own election at shutdown. A lease that is really
// lost is the error that Start returns.
type quietStop struct{ logr.LogSink }

func (q quietStop) Error(err error, message string, details ...any) {
	if err == nil || err.Error() != "leader election lost" {
		q.LogSink.Error(err, message, details...)
	}
}
