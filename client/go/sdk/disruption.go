package sdk

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "podplan/podplanv1"
)

// Disruption is the eviction, deletion or change of a pod.
type Disruption struct {
	// Stored is the whole pod as the API server has it, and Submitted the one that is to replace it, if any.
	Stored, Submitted []byte
	// Subresource is "eviction", "resize", "status" or empty.
	Subresource string
	DryRun      bool
}

// Guard returns why a pod's budgets refuse a disruption, or nil once it is reserved in each.
func (a *Admitter) Guard(ctx context.Context, disruption Disruption) (*pb.Reason, error) {
	pod, err := headOf(Raw(disruption.Stored), "")
	if err != nil {
		return nil, err
	}
	all := a.kinds().listingOf(guardsPods, pod.Namespace)
	budgets, err := a.budgetsOf(ctx, pod, all)
	if len(budgets) == 0 {
		return nil, err
	}
	like := batch{heads: []*Object{pod}, sources: budgets}
	var response *pb.ReviewResponse
	err = a.admitInTurn(ctx, &admission{
		likeness: like.likeness() + like.owners(), given: []*pb.Listing{all},
		choose: func() ([]*Object, error) { return a.config.Store.List(ctx, all) },
		scope:  func(seen []*Object) Scope { return a.kinds().reservationScope(all, seen) },
		call: func(request *Request, form *pb.Objects) (_ *pb.Plan, err error) {
			request.Message = disruption.request(form, a.config.Options)
			response, err = a.config.Client.Review(ctx, request)
			return response.GetPlan(), err
		},
	})
	if err != nil {
		return nil, err
	}
	return response.GetRefusal(), nil
}

func (d Disruption) request(form *pb.Objects, options map[string]string) *pb.ReviewRequest {
	message := &pb.ReviewRequest{
		Now: timestamppb.Now(), Options: options, Objects: form, OldObject: Raw(d.Stored), Subresource: d.Subresource, DryRun: d.DryRun,
	}
	if len(d.Submitted) > 0 {
		message.Object = Raw(d.Submitted)
	}
	return message
}

// budgetsOf returns those of the listed budgets that may cover a pod.
func (a *Admitter) budgetsOf(ctx context.Context, pod *Object, all *pb.Listing) (found []*Object, err error) {
	budgets, err := a.config.Store.List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, budget := range slices.DeleteFunc(budgets, func(budget *Object) bool { return budget.Terminating }) {
		reach := a.kinds().reachOf(budget)
		covers := reach.selects(pod)
		if reach.targetName != "" {
			if covers, err = a.mayBelong(ctx, pod, reach); err != nil {
				return nil, err
			}
		}
		if covers {
			found = append(found, budget)
		}
	}
	return found, nil
}
