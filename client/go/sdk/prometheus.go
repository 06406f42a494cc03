package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// longestAnswer is far more than one series takes. Anyone who can annotate a workload can write a query.
const longestAnswer = 1 << 20

// Prometheus measures with the query API at one address, such as http://prometheus.monitoring:9090. A nil transport is
// the default one.
func Prometheus(address string, transport http.RoundTripper) (Measure, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the address of Prometheus must start with http:// or https://, and name a host")
	}
	client, err := api.NewClient(api.Config{Address: address, RoundTripper: bounded{cmp.Or(transport, api.DefaultRoundTripper)}})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, promql string) (float64, error) {
		result, warnings, err := promv1.NewAPI(client).Query(ctx, promql, time.Time{}, promv1.WithTimeout(measureTimeout))
		// The message ends up on users' objects, and the address may hold a name and a password.
		if unreachable := new(url.Error); errors.As(err, &unreachable) {
			return 0, fmt.Errorf("Prometheus does not answer: %w", unreachable.Err)
		} else if failed := new(promv1.Error); errors.As(err, &failed) && failed.Type == promv1.ErrExec {
			// Such a message can quote the labels of series.
			return 0, errors.New("Prometheus cannot evaluate its query")
		} else if err != nil {
			return 0, err
		} else if len(warnings) > 0 {
			return 0, errors.New("Prometheus warns that its answer may be partial")
		}
		return onlyValue(result)
	}, nil
}

func onlyValue(result model.Value) (float64, error) {
	switch result := result.(type) {
	case *model.Scalar:
		return float64(result.Value), nil
	case model.Vector:
		switch {
		case len(result) == 0:
			return 0, errors.New("its query matches no series")
		case len(result) > 1:
			return 0, fmt.Errorf("its query gives %d series; make them one, as with sum() or max()", len(result))
		case result[0].Histogram != nil:
			return 0, errors.New("its query gives a histogram, not a number")
		}
		return float64(result[0].Value), nil
	}
	return 0, errors.New("its query gives neither one series nor a scalar")
}

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, longestAnswer)
	}
	return response, err
}
