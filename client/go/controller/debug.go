package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/pprof"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// debugPages serves the last plans and requests.
type debugPages struct {
	journal *journal
	// Says whether this replica writes, or why not.
	mode func() string
	// Returns nil for a subject that this replica has not planned for.
	lastRequest func(context.Context, subjectName) (proto.Message, error)
}

func (d debugPages) handler() http.Handler {
	pages := http.NewServeMux()
	pages.HandleFunc("GET /plans", d.plans)
	pages.HandleFunc("GET /requests/{kind}/{namespace}/{name}", d.request)
	// Profiles hold call stacks and sizes, and none of the objects.
	pages.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	pages.Handle("GET /debug/pprof/heap", pprof.Handler("heap"))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page could otherwise read a forwarded port, through a name of its own that resolves to loopback.
		if !isLoopback(r.Host) {
			http.Error(w, "ask for this page as localhost or 127.0.0.1", http.StatusForbidden)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		pages.ServeHTTP(w, r)
	})
}

func (d debugPages) plans(w http.ResponseWriter, _ *http.Request) {
	body, err := json.MarshalIndent(map[string]any{"mode": d.mode(), "plans": d.journal.list()}, "", "  ")
	sendJSON(w, body, err)
}

func (d debugPages) request(w http.ResponseWriter, r *http.Request) {
	name := subjectName{r.PathValue("kind"), r.PathValue("namespace"), r.PathValue("name")}
	if name.Namespace == "-" {
		name.Namespace = ""
	}
	request, err := d.lastRequest(r.Context(), name)
	if err != nil {
		sendJSON(w, nil, err)
		return
	}
	if request == nil {
		http.Error(w, fmt.Sprintf("no request for %q; /plans lists the subjects of this replica (%s)", name, d.mode()), http.StatusNotFound)
		return
	}
	body, err := protojson.MarshalOptions{Multiline: true}.Marshal(request)
	sendJSON(w, body, err)
}

func sendJSON(w http.ResponseWriter, body []byte, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// A reader that has gone needs no answer.
	_, _ = w.Write(append(body, '\n'))
}
