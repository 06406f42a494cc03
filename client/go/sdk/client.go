package sdk

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/health" // Registers the client side of health checks.
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	pb "podplan/podplanv1"
)

// No call has side effects, so any may be retried, on whichever replica is next.
const serviceConfig = `{
	"loadBalancingConfig": [{"round_robin": {}}], %s
	"methodConfig": [{
		"name": [{"service": "podplan.v1.Planner"}, {"service": "podplan.v1.Kinds"}],
		"retryPolicy": {
			"maxAttempts": 5, "initialBackoff": "0.05s", "maxBackoff": "1s", "backoffMultiplier": 2,
			"retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"]
		}
	}]
}`

// serviceConfigFor heeds gRPC health, except on a Unix socket: a draining planner there still answers, and has no
// other replica beside it.
func serviceConfigFor(target string) string {
	if strings.HasPrefix(target, "unix:") {
		return fmt.Sprintf(serviceConfig, "")
	}
	return fmt.Sprintf(serviceConfig, `"healthCheckConfig": {"serviceName": ""},`)
}

// pings drop a connection that has been silent for 15 seconds. gRPC allows no shorter interval.
var pings = keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second, PermitWithoutStream: true}

const (
	defaultTimeout = 10 * time.Second
	// Wide enough that no answer waits for a window update.
	windowBytes = 16 << 20
	bufferBytes = 128 << 10
)

// Client calls the planner. It is safe for concurrent use.
type Client struct {
	conn      *grpc.ClientConn
	timeout   time.Duration
	propagate func(context.Context, map[string]string)
	kinds     kindsCache
}

type dialing struct {
	Client
	tls   func() (*tls.Config, error)
	fault error
	extra []grpc.DialOption
}

// Option configures [Dial].
type Option func(*dialing)

// WithTLS connects over TLS. The files are read anew for each connection, so rotation needs no restart.
func WithTLS(files TLSFiles) Option {
	return func(d *dialing) {
		d.tls = files.load
		_, d.fault = files.load()
	}
}

// WithTLSConfig connects over TLS, and calls current for each connection. While that fails, so do connections.
func WithTLSConfig(current func() (*tls.Config, error)) Option {
	return func(d *dialing) { d.tls, d.fault = current, nil }
}

// WithTimeout sets the deadline of each call, retries included. The default is 10 seconds.
func WithTimeout(timeout time.Duration) Option {
	return func(d *dialing) { d.timeout = timeout }
}

// WithPropagator takes each call's trace context from a tracing library, which is to fill in the W3C headers.
func WithPropagator(inject func(ctx context.Context, headers map[string]string)) Option {
	return func(d *dialing) { d.propagate = inject }
}

// WithDialOptions adds options of grpc-go, which override the SDK's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(d *dialing) { d.extra = append(d.extra, options...) }
}

// Dial makes a client for "unix:///path", "host:port" or "dns:///host:port". Calls go round-robin over all the
// addresses of a name. It connects in the background, so the planner need not be up yet.
func Dial(target string, options ...Option) (*Client, error) {
	d := dialing{Client: Client{timeout: defaultTimeout}}
	for _, option := range options {
		option(&d)
	}
	if d.timeout <= 0 {
		return nil, fmt.Errorf("the planner's timeout must be positive, not %s", d.timeout)
	}
	if d.fault != nil {
		return nil, d.fault
	}
	transport := insecure.NewCredentials()
	if d.tls != nil {
		transport = reloading{TransportCredentials: credentials.NewTLS(nil), current: d.tls}
	}
	conn, err := grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(serviceConfigFor(target)),
		grpc.WithKeepaliveParams(pings),
		grpc.WithIdleTimeout(0),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithInitialWindowSize(windowBytes),
		grpc.WithInitialConnWindowSize(windowBytes),
		grpc.WithWriteBufferSize(bufferBytes),
		grpc.WithReadBufferSize(bufferBytes),
		grpc.WithDefaultCallOptions(
			grpc.MaxCallRecvMsgSize(math.MaxInt32),
			grpc.MaxRetryRPCBufferSize(math.MaxInt32),
			grpc.ForceCodecV2(newCodec()),
		),
	}, d.extra...)...)
	if err != nil {
		return nil, fmt.Errorf("planner %q: %w", target, err)
	}
	conn.Connect()
	d.conn = conn
	return &d.Client, nil
}

// Close ends the calls in flight, and the connections.
func (c *Client) Close() error {
	return c.conn.Close()
}

// Conn is the connection, for other services such as health.
func (c *Client) Conn() *grpc.ClientConn {
	return c.conn
}

// PlanUpdate sends a request whose message is a PlanUpdateRequest. Of many pods, those that the planner has seen
// unchanged for this subject go as summaries: see [pb.Summaries].
func (c *Client) PlanUpdate(ctx context.Context, request *Request) (*pb.PlanUpdateResponse, error) {
	if summarized := summarizedOf(request); summarized != nil {
		// All its rounds share one timeout.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
		if response, err := summarized.plan(ctx, c); !errors.Is(err, errSendWhole) {
			return response, err
		}
	}
	return call[*pb.PlanUpdateRequest, pb.PlanUpdateResponse](ctx, c, pb.Planner_PlanUpdate_FullMethodName, request)
}

// PlanInjection sends a request whose message is a PlanInjectionRequest.
func (c *Client) PlanInjection(ctx context.Context, request *Request) (*pb.PlanInjectionResponse, error) {
	return call[*pb.PlanInjectionRequest, pb.PlanInjectionResponse](ctx, c, pb.Planner_PlanInjection_FullMethodName, request)
}

// PlanSpread sends a request whose message is a PlanSpreadRequest.
func (c *Client) PlanSpread(ctx context.Context, request *Request) (*pb.PlanSpreadResponse, error) {
	return call[*pb.PlanSpreadRequest, pb.PlanSpreadResponse](ctx, c, pb.Planner_PlanSpread_FullMethodName, request)
}

// Plan sends a request of any RPC, and returns the plan of its answer.
func (c *Client) Plan(ctx context.Context, request *Request) (*pb.Plan, error) {
	switch request.Message.(type) {
	case *pb.PlanSpreadRequest:
		response, err := c.PlanSpread(ctx, request)
		return response.GetPlan(), err
	case *pb.PlanInjectionRequest:
		response, err := c.PlanInjection(ctx, request)
		return response.GetPlan(), err
	default:
		response, err := c.PlanUpdate(ctx, request)
		return response.GetPlan(), err
	}
}

// Review sends a request whose message is a ReviewRequest. [Admitter.Review] also sends what it needs.
func (c *Client) Review(ctx context.Context, request *Request) (*pb.ReviewResponse, error) {
	return call[*pb.ReviewRequest, pb.ReviewResponse](ctx, c, pb.Kinds_Review_FullMethodName, request)
}

// Convert sends a request whose message is a ConvertRequest.
func (c *Client) Convert(ctx context.Context, request *Request) (*pb.ConvertResponse, error) {
	return call[*pb.ConvertRequest, pb.ConvertResponse](ctx, c, pb.Kinds_Convert_FullMethodName, request)
}

// Mask sends a request whose message is a MaskRequest.
func (c *Client) Mask(ctx context.Context, request *Request) (*pb.MaskResponse, error) {
	return call[*pb.MaskRequest, pb.MaskResponse](ctx, c, pb.Kinds_Mask_FullMethodName, request)
}

func call[Message, Response any](ctx context.Context, c *Client, method string, request *Request) (*Response, error) {
	if wanted, ok := request.Message.(Message); !ok {
		return nil, fmt.Errorf("%s takes a %T, not a %T", method, wanted, request.Message)
	}
	response := new(Response)
	if err := c.invoke(ctx, method, request, response); err != nil {
		return nil, err
	}
	return response, nil
}

func (c *Client) invoke(ctx context.Context, method string, request encoder, response any) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if c.propagate != nil {
		headers := map[string]string{}
		c.propagate(ctx, headers)
		ctx = WithTraceContext(ctx, headers["traceparent"], headers["tracestate"])
	}
	return c.conn.Invoke(ctx, method, request, response)
}

// WithTraceContext makes the calls under ctx part of a trace, given its W3C headers. Headers that gRPC could not carry
// are left out, since tracing must never fail a call.
func WithTraceContext(ctx context.Context, traceparent, tracestate string) context.Context {
	if !isHeader(traceparent) {
		return ctx
	}
	headers, _ := metadata.FromOutgoingContext(ctx)
	headers = headers.Copy()
	headers.Set("traceparent", traceparent)
	headers.Delete("tracestate")
	if isHeader(tracestate) {
		headers.Set("tracestate", tracestate)
	}
	return metadata.NewOutgoingContext(ctx, headers)
}

func isHeader(value string) bool {
	for _, char := range value {
		if char < ' ' || char > '~' {
			return false
		}
	}
	return value != "" && len(value) <= 512
}
