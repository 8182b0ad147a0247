package controllers

import (
	"net/http"

	"k8s.io/client-go/rest"
)

// maxRequests is how many requests may wait for the API server's answer. When hundreds of plans
// are due at once, any more would pass what one connection carries, and each would open its own.
const maxRequests = 16

// withFewRequests returns a copy of config whose clients share that bound. A watch counts only until it is established.
func withFewRequests(config *rest.Config) *rest.Config {
	config, places := rest.CopyConfig(config), make(chan struct{}, maxRequests)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundedTransport{next, places} })
	return config
}

type boundedTransport struct {
	next   http.RoundTripper
	places chan struct{}
}

func (t boundedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case t.places <- struct{}{}:
		defer func() { <-t.places }()
	case <-req.Context().Done(): // The next transport fails it at once, and closes its body.
	}
	return t.next.RoundTrip(req)
}
