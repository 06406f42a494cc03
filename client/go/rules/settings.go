package rules

import (
	"encoding/json"
	"errors"
	"path"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SettingsKey is the annotation of the ValidatingWebhookConfiguration that holds the [Settings].
const SettingsKey = "podplan/settings"

// Settings is what an installation chooses about its webhooks. They are kept in the cluster, so that replicas of two
// releases agree on them.
type Settings struct {
	// ClientConfig leads to the replicas, without a path or a caBundle.
	ClientConfig      registration.WebhookClientConfig `json:"clientConfig"`
	NamespaceSelector metav1.LabelSelector             `json:"namespaceSelector"`
	PodFailurePolicy  registration.FailurePolicyType   `json:"podFailurePolicy"`
	TimeoutSeconds    int32                            `json:"timeoutSeconds"`
}

// ParseSettings fills in the chart's defaults.
func ParseSettings(text string) (*Settings, error) {
	settings := &Settings{PodFailurePolicy: registration.Fail, TimeoutSeconds: 10}
	if err := json.Unmarshal([]byte(text), settings); err != nil {
		return nil, err
	}
	if (settings.ClientConfig.URL == nil) == (settings.ClientConfig.Service == nil) {
		return nil, errors.New("clientConfig must have one of url and service")
	}
	return settings, nil
}

// Address is the way to one path of the replicas.
func (s *Settings) Address(bundle []byte, segments ...string) registration.WebhookClientConfig {
	address, at := *s.ClientConfig.DeepCopy(), "/"+path.Join(segments...)
	address.CABundle = bundle
	if address.URL != nil {
		address.URL = new(strings.TrimSuffix(*address.URL, "/") + at)
	} else {
		address.Service.Path = &at
	}
	return address
}
