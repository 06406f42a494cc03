package controller

import (
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/podplanv1"
	"podplan/sdk"
)

const (
	convertPath = "convert"
	// The API server converts stored objects one at a time.
	mostConversionBytes = 32 << 20
)

// conversionReview is that of apiextensions.k8s.io/v1, with its objects left as text.
type conversionReview struct {
	metav1.TypeMeta
	Request *struct {
		UID               string            `json:"uid"`
		DesiredAPIVersion string            `json:"desiredAPIVersion"`
		Objects           []json.RawMessage `json:"objects"`
	} `json:"request,omitempty"`
	Response *conversionResponse `json:"response,omitempty"`
}

type conversionResponse struct {
	UID              string            `json:"uid"`
	ConvertedObjects []json.RawMessage `json:"convertedObjects"`
	Result           metav1.Status     `json:"result"`
}

type conversionWebhook struct{ planner *sdk.Client }

func (c conversionWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review conversionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostConversionBytes)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body must be a ConversionReview of at most 32 MiB", http.StatusBadRequest)
		return
	}
	objects := &podplanv1.Objects{AnswerEncoding: podplanv1.Encoding_ENCODING_RAW}
	for _, object := range review.Request.Objects {
		objects.Items = append(objects.Items, sdk.Raw(object))
	}
	request := &podplanv1.ConvertRequest{Version: review.Request.DesiredAPIVersion, Objects: objects}
	converted, err := c.planner.Convert(r.Context(), &sdk.Request{Message: request})
	response := &conversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	if err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "podplan cannot convert this: " + firstLine(messageOf(err))}
	}
	for _, item := range converted.GetItems() {
		response.ConvertedObjects = append(response.ConvertedObjects, item.GetRaw())
	}
	body, err := json.Marshal(conversionReview{TypeMeta: review.TypeMeta, Response: response})
	sendJSON(w, body, err)
}
