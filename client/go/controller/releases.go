package controller

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/transport"

	"podplan/podplanv1"
	"podplan/sdk"
)

var (
	eventLabels   = []string{"kind", "namespace", "name", "event", "gate"}
	releaseEvents = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "podplan_release_events_total", Help: "Steps, results of gates and aborts.",
	}, eventLabels)
	releaseValues = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "podplan_release_event_value", Help: "The number that decided the last such event.",
	}, eventLabels)

	badNews = map[podplanv1.ReasonCode]bool{
		podplanv1.ReasonCode_REASON_CODE_CHECK_FAILED:    true,
		podplanv1.ReasonCode_REASON_CODE_CHECK_MISSED:    true,
		podplanv1.ReasonCode_REASON_CODE_RELEASE_ABORTED: true,
	}
)

// herald makes an Event and a metric of all that happens in the releases of one kind of subject.
type herald struct {
	events record.EventRecorder
	// The subjectNames that have series.
	counted sync.Map
}

func (h *herald) announce(name subjectName, report sdk.Report) {
	for _, event := range report.Events() {
		code, subject := event.GetReason().GetCode(), report.Subject
		eventType := corev1.EventTypeNormal
		if badNews[code] {
			eventType = corev1.EventTypeWarning
		}
		h.events.Event(&corev1.ObjectReference{
			APIVersion: subject.APIVersion, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name, UID: types.UID(subject.UID),
		}, eventType, camelCase(code), event.GetReason().GetMessage())
		h.counted.Store(name, true)
		labels := []string{subject.Kind, subject.Namespace, subject.Name, camelCase(code), event.GetGate()}
		releaseEvents.WithLabelValues(labels...).Inc()
		if event.Value != nil {
			releaseValues.WithLabelValues(labels...).Set(event.GetValue())
		}
	}
}

func (h *herald) forget(name subjectName) {
	if _, wasCounted := h.counted.LoadAndDelete(name); wasCounted {
		labels := prometheus.Labels{"kind": name.Kind, "namespace": name.Namespace, "name": name.Name}
		releaseEvents.DeletePartialMatch(labels)
		releaseValues.DeletePartialMatch(labels)
	}
}

func camelCase(code podplanv1.ReasonCode) (name string) {
	for word := range strings.FieldsFuncSeq(strings.TrimPrefix(code.String(), "REASON_CODE_"), func(c rune) bool { return c == '_' }) {
		name += word[:1] + strings.ToLower(word[1:])
	}
	return name
}

// measure is nil without an address.
func (c *Config) measure() (sdk.Measure, error) {
	if c.Prometheus == "" {
		return nil, nil
	}
	trips, err := transport.New(&transport.Config{BearerTokenFile: c.PrometheusTokenFile, TLS: transport.TLSConfig{CAFile: c.PrometheusCA}})
	if err != nil {
		return nil, err
	}
	return sdk.Prometheus(c.Prometheus, trips)
}
