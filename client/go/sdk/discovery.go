package sdk

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Served returns a kind in the version that the store would watch now. It is empty if the cluster serves none.
func (s *Store) Served(kind schema.GroupVersionKind) (schema.GroupVersionKind, error) {
	resource, err := s.discover(kind.GroupVersion().String(), kind.GroupKind())
	if resource == nil {
		return schema.GroupVersionKind{}, err
	}
	return resource.kind, nil
}

// hasMoved tells whether a kind is now to be watched in another version.
func (s *Store) hasMoved(resource *served, apiVersion string) bool {
	if !s.prefers(resource.kind.GroupKind()) {
		return false
	}
	latest, _ := s.discover(apiVersion, resource.kind.GroupKind())
	return latest != nil && latest.kind != resource.kind
}

func (s *Store) prefers(kind schema.GroupKind) bool {
	return s.prefersVersions && len(generatedKinds.Find(kind).GetVersions()) > 1
}

// discover finds a kind in the version asked for, or else in any other. It returns nil if none is served.
func (s *Store) discover(apiVersion string, kind schema.GroupKind) (*served, error) {
	if !s.prefers(kind) {
		if resource, err := s.discoverIn(apiVersion, kind.Kind); resource != nil || err != nil {
			return resource, err
		}
	}
	groups, err := s.discovery.ServerGroups()
	if err != nil {
		return nil, err
	}
	var first *served
	for _, group := range groups.Groups {
		// They come in the order of preference.
		for _, version := range group.Versions {
			isReadable := !s.prefers(kind) || slices.Contains(generatedKinds.Find(kind).GetVersions(), version.Version)
			if group.Name != kind.Group || !isReadable {
				continue
			}
			resource, err := s.discoverIn(version.GroupVersion, kind.Kind)
			if err != nil || resource != nil && (resource.isStored || !s.prefers(kind)) {
				return resource, err
			}
			first = cmp.Or(first, resource)
		}
	}
	return first, nil
}

// storageHash is how discovery names the version in which a kind is stored.
func storageHash(kind schema.GroupVersionKind) string {
	sum := sha256.Sum256([]byte(kind.Group + "/" + kind.Version + "/" + kind.Kind))
	return base64.StdEncoding.EncodeToString(sum[:8])
}

func (s *Store) discoverIn(apiVersion, kind string) (*served, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return nil, err
	}
	listed, err := s.discovery.ServerResourcesForGroupVersion(apiVersion)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, resource := range listed.APIResources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			found := version.WithResource(resource.Name)
			isStored := resource.StorageVersionHash == storageHash(version.WithKind(kind))
			return &served{s.client, s.metadata.Resource(found), version.WithKind(kind), apiVersion, resource.Name, isStored}, nil
		}
	}
	return nil, nil
}
