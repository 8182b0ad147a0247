// Package webhook turns the push and pull request webhooks of GitHub, GitLab and Gitea into
// requests for a run. A webhook only says when to look: what is rendered is
// always read from the repository.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"renderplan.dev/renderplan/api/v1alpha1"
)

const (
	maxBodyBytes = 5 << 20
	// maxInFlight bounds the memory and the Secret reads that strangers can cause.
	maxInFlight = 16
	// refusalTime is how long every refusal takes, so that reading a Secret does not show.
	refusalTime    = 250 * time.Millisecond
	requestTimeout = 10 * time.Second
	shutdownTime   = 5 * time.Second
)

// Plans is the receiver's view of the cluster.
type Plans interface {
	// Subscribed returns the plans that have key among their Keys. The receiver does not change them.
	Subscribed(ctx context.Context, key string) ([]v1alpha1.RenderPlan, error)
	// Secret returns a Secret's data, or nil if it does not exist.
	Secret(ctx context.Context, name types.NamespacedName) (map[string][]byte, error)
	// Request asks whichever controller leads for a run of the plan.
	Request(ctx context.Context, plan types.NamespacedName) error
}

// A Receiver answers webhooks.
type Receiver struct {
	plans    Plans
	log      logr.Logger
	inFlight chan struct{}
	burst    *burst
}

// NewReceiver returns a receiver for plans.
func NewReceiver(plans Plans, log logr.Logger) *Receiver {
	return &Receiver{plans: plans, log: log, inFlight: make(chan struct{}, maxInFlight), burst: newBurst()}
}

// Serve answers on listener until ctx ends, and then requests the runs that it still owes.
func (r *Receiver) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", r.answer)
	server := &http.Server{Handler: mux, ReadTimeout: requestTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		for r.burst.wait(ctx) {
			r.requestRuns(ctx)
		}
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
		defer cancel()
		_ = server.Shutdown(last)
		r.requestRuns(last)
		return server.Close()
	})
	return group.Wait()
}

// requestRuns gives up a request that fails, since the plan's interval makes up
// for it. Those that the end of ctx keeps from being made stay owed.
func (r *Receiver) requestRuns(ctx context.Context) {
	for _, plan := range r.burst.take() {
		// Each has its own time, as one push may concern hundreds of plans.
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := r.plans.Request(limited, plan)
		cancel()
		if err != nil && ctx.Err() != nil {
			r.burst.add(plan)
		} else if err != nil {
			r.log.Error(err, "cannot request a run", "plan", plan)
		}
	}
}

func (r *Receiver) answer(w http.ResponseWriter, req *http.Request) {
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	start := time.Now()
	status, message := r.receive(ctx, req.Header, http.MaxBytesReader(w, req.Body, maxBodyBytes))
	if status == http.StatusUnauthorized || status == http.StatusOK && isPullRequest(req.Header) {
		time.Sleep(refusalTime - time.Since(start))
	}
	http.Error(w, message, status)
}

// receive gives one answer for a wrong token and for a host that no plan follows.
func (r *Receiver) receive(ctx context.Context, header http.Header, body io.Reader) (status int, message string) {
	select {
	case r.inFlight <- struct{}{}:
		defer func() { <-r.inFlight }()
	case <-ctx.Done():
		return http.StatusServiceUnavailable, "too many requests at once"
	}
	data, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, "the body is larger than 5 MiB"
	} else if err != nil {
		return http.StatusBadRequest, "the body is incomplete"
	}
	d, err := parseDelivery(header, data)
	switch {
	// To all but the plans that preview it, a pull request is an event like any other.
	case errors.Is(err, errNotPush), isPullRequest(header) && (err != nil || !r.deliver(ctx, d)):
		return http.StatusOK, "ignored: not a push"
	case err != nil:
		return http.StatusBadRequest, err.Error()
	case !d.pullRequest && !r.deliver(ctx, d) && !r.fromGroup(ctx, d):
		return http.StatusUnauthorized, "the token is wrong, or no plan takes webhooks from this repository"
	default:
		return http.StatusAccepted, "accepted"
	}
}

// deliver notes the plans that d concerns and whose own token proves it. It
// reports whether the token of any plan that d addresses did.
func (r *Receiver) deliver(ctx context.Context, d delivery) (proved bool) {
	verdicts := map[types.NamespacedName]bool{}
	for _, key := range d.repositories {
		plans, err := r.plans.Subscribed(ctx, key)
		if err != nil {
			r.log.Error(err, "cannot list plans")
		}
		for i := range plans {
			rp := &plans[i]
			if !d.addresses(rp.Spec.Source) {
				continue
			}
			secret := secretOf(rp)
			if _, known := verdicts[secret]; !known {
				verdicts[secret] = r.proves(ctx, secret, d)
			}
			proved = proved || verdicts[secret]
			if verdicts[secret] && !rp.Spec.Suspend && d.concerns(rp.Spec.Source) {
				r.burst.add(types.NamespacedName{Namespace: rp.Namespace, Name: rp.Name})
			}
		}
	}
	return proved
}

func (r *Receiver) proves(ctx context.Context, secret types.NamespacedName, d delivery) bool {
	data, err := r.plans.Secret(ctx, secret)
	if err != nil {
		r.log.Error(err, "cannot read a webhook's Secret", "secret", secret)
		return false
	}
	// A token saved to a file ends in a line break that the forge's copy lacks.
	token := bytes.TrimSpace(data["token"])
	if len(token) == 0 {
		r.log.Info("a webhook's Secret is missing, or has no key `token`", "secret", secret)
		return false
	}
	return d.provedBy(token)
}
