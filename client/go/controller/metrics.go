package controller

import "github.com/prometheus/client_golang/prometheus"

var (
	verdictMetric = prometheus.NewDesc("podplan_subject_verdict", "1 for the reason that a subject's condition Planned has.",
		[]string{"kind", "namespace", "name", "verdict"}, nil)
	podsMetric = prometheus.NewDesc("podplan_subject_pods", "A subject's pods, as its last plan counted them.",
		[]string{"kind", "namespace", "name", "state"}, nil)
)

// subjectMetrics reads the journal at each scrape, so a subject's series end with it. Only the leader has any.
type subjectMetrics struct{ journal *journal }

func (subjectMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- verdictMetric
	descriptions <- podsMetric
}

func (m subjectMetrics) Collect(samples chan<- prometheus.Metric) {
	for _, entry := range m.journal.list() {
		samples <- prometheus.MustNewConstMetric(verdictMetric, prometheus.GaugeValue, 1, entry.Kind, entry.Namespace, entry.Name, entry.Verdict)
		budget := entry.budget
		if budget == nil {
			continue
		}
		for state, count := range map[string]uint32{
			"wanted": budget.GetReplicas(), "live": budget.GetLive(), "ready": budget.GetReady(), "available": budget.GetAvailable(),
			"updated": budget.GetUpdated(), "updated_available": budget.GetUpdatedAvailable(), "floor": budget.GetFloor(),
		} {
			samples <- prometheus.MustNewConstMetric(podsMetric, prometheus.GaugeValue, float64(count), entry.Kind, entry.Namespace, entry.Name, state)
		}
	}
}
