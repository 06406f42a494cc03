package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
)

// Protobuf JSON holds each object in base64.
var encodedObject = regexp.MustCompile(`[A-Za-z0-9+/]{40,}=*`)

// awaitRequest returns the controller's last request for a subject, once an object in it holds the given text.
// It shows that the controller has planned for a change, even where the right plan is to do nothing.
func (s *scenario) awaitRequest(kind, name, text string) (request string) {
	s.Helper()
	s.eventually(func() (err error) {
		// Only the leader has it.
		for _, r := range []*replica{&product.controller, &product.standby} {
			if r.Running() && (request == "" || err != nil) {
				request, err = httpGet(fmt.Sprintf("http://%s/requests/%s/%s/%s", r.debug, kind, s.namespace, name))
			}
		}
		if err == nil {
			err = lacks("the last request", decodeObjects(request), text)
		}
		if err != nil {
			request = ""
		}
		return err
	})
	return request
}

func decodeObjects(request string) string {
	return encodedObject.ReplaceAllStringFunc(request, func(encoded string) string {
		object, _ := base64.StdEncoding.DecodeString(encoded)
		return string(object)
	})
}
