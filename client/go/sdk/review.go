package sdk

import (
	"context"

	pb "podplan/podplanv1"
)

// Review says whether an object may replace the stored one, which is nil for a new object. It sends what the review
// needs as the cluster has it now, so that two objects of one manifest are held against each other.
func (a *Admitter) Review(ctx context.Context, object, stored []byte) (response *pb.ReviewResponse, err error) {
	_, err = a.config.converse(ctx, nil, func(listed []*pb.Listing) (*pb.Plan, error) {
		if err := a.config.Store.CatchUp(ctx, listed...); err != nil {
			return nil, err
		}
		objects, err := a.config.Store.List(ctx, listed...)
		if err != nil {
			return nil, err
		}
		if response, err = a.review(ctx, object, stored, listed, objects); response.GetRefusal() != nil {
			response.Plan = &pb.Plan{PlannerVersion: response.GetPlan().GetPlannerVersion()}
		}
		return response.GetPlan(), err
	})
	return response, err
}

// ReviewAlone is Review without other objects, and so without conflicts. That is enough for an object's defaults.
func (a *Admitter) ReviewAlone(ctx context.Context, object, stored []byte) (*pb.ReviewResponse, error) {
	return a.review(ctx, object, stored, nil, nil)
}

func (a *Admitter) review(ctx context.Context, object, stored []byte, listed []*pb.Listing, objects []*Object) (*pb.ReviewResponse, error) {
	message := &pb.ReviewRequest{Options: a.config.Options, Objects: &pb.Objects{Listed: listed, AnswerEncoding: pb.Encoding_ENCODING_RAW}}
	if len(object) > 0 {
		message.Object = Raw(object)
	}
	if len(stored) > 0 {
		message.OldObject = Raw(stored)
	}
	return a.config.Client.Review(ctx, &Request{Message: message, Objects: objects})
}
