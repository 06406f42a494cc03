package sdk

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pb "podplan/podplanv1"
)

// isWatched is false for an object that is read from the API server each time. Of some kinds only one object is worth a
// watch, and a watch for each other would never end.
func (s *Store) isWatched(listing *pb.Listing) bool {
	only := generatedKinds.Find(kindOf(listing).GroupKind()).GetOnlyName()
	return s.client == nil || only == "" || listing.GetName() == "" || listing.GetName() == only
}

// appendFetched adds the object of each listing that has one.
func (s *Store) appendFetched(ctx context.Context, found []*Object, listings []*pb.Listing) ([]*Object, error) {
	for _, listing := range listings {
		kind := kindOf(listing)
		resource := generatedKinds.Find(kind.GroupKind()).GetResource()
		content, err := answerTo(ctx, addressed(s.client.Get(), listing.GetApiVersion(), resource, listing.GetNamespace()).Name(listing.GetName()))
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading %s: %w", nameOf(kind.Kind, listing.GetNamespace(), listing.GetName()), err)
		}
		object, err := encodeJSON(content)
		if err != nil {
			return nil, err
		}
		found = append(found, object)
	}
	return found, nil
}
