package sdk

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnAnswerThatMayBePartialOrQuoteSeriesGivesNoValue(t *testing.T) {
	const value = `"status": "success", "data": {"resultType": "scalar", "result": [1, "0"]}`
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{http.StatusOK, `{` + value + `, "warnings": ["a store is down"]}`, "Prometheus warns that its answer may be partial"},
		{http.StatusUnprocessableEntity, `{"status": "error", "errorType": "execution", "error": "{token=\"secret\"}"}`, "Prometheus cannot evaluate its query"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.answer))
		}))
		t.Cleanup(server.Close)
		measure, err := Prometheus(server.URL, http.DefaultTransport)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := measure(t.Context(), "up"); err == nil || err.Error() != c.want {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
