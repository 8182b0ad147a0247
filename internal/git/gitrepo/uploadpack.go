package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// The filters. A file that one leaves out is fetched when it is read, which costs a request.
const (
	withoutLargeFiles packp.Filter = "blob:limit=262144"
	withoutFiles      packp.Filter = "blob:none"
)

// A packRequest asks git-upload-pack for objects, in one round.
type packRequest struct {
	tip   plumbing.Hash // what the pack is for
	wants []plumbing.Hash
	// chooseWants, if set, gives the wants from the refs that a server of version 0 advertises at that moment.
	chooseWants func(refs) []plumbing.Hash
	depth       int // generations, or 0 for all
	base        store.Snapshot
	filter      packp.Filter // applied only in version 2, which can ask for a file by its name
	limit       int64        // 0 for Limits.FetchBytes
}

// errNotAdvertised stands in for the refusal of a request that version 0 does not allow. Some servers answer one with HTTP 500.
const errNotAdvertised = refusal("no ref points to the commit")

// receive returns the request's base with the pack on top.
func (l *Listing) receive(ctx context.Context, q packRequest) (snapshot store.Snapshot, err error) {
	e := exchange{service: uploadPack, known: &l.advertisement}
	if !l.v2 && q.chooseWants != nil {
		e.known = nil
	}
	var v0 *packp.UploadPackRequest
	var filtered bool
	e.request = func(a *advertisement) (request []byte, err error) {
		if !a.capabilities.Supports(capability.Shallow) {
			q.depth, q.base = 0, nil
		}
		if !a.v2 && q.chooseWants != nil {
			q.wants = q.chooseWants(a.refs)
		}
		if len(q.wants) == 0 {
			return nil, errNotAdvertised
		}
		if a.v2 {
			filtered = q.filter != "" && a.capabilities.Supports(capability.Filter)
			request = q.encodeV2(filtered)
		} else if v0, request, err = q.encodeV0(a); err != nil {
			return nil, err
		}
		l.client.fetches.Add(1)
		return request, nil
	}
	e.answer = func(r *response) error {
		pack, err := openPack(r, v0)
		if err == nil {
			snapshot, err = l.client.cache.Receive(ctx, pack, q.tip, q.base, cmp.Or(q.limit, l.client.options.Limits.FetchBytes))
		}
		return err
	}
	switch err = l.transport.exchange(ctx, e); {
	case filtered && l.mayBeServedOtherwise(err):
		// A server can offer filters, and forbid this one.
		q.filter = ""
		return l.receive(ctx, q)
	case errors.As(err, new(store.TooLarge)):
		return nil, fault.New(fault.LimitExceeded, "the fetched objects unpack to more than %d bytes (--max-fetch-size): %w", l.client.options.Limits.FetchBytes, err)
	}
	return snapshot, err
}

// Both versions name the base as shallow, which keeps the server from assuming
// its history, and ask for a thin pack, without which it sends the base's files again.
func (q packRequest) encodeV2(filtered bool) []byte {
	arguments := []string{"thin-pack", "ofs-delta", "no-progress"}
	for _, want := range q.wants {
		arguments = append(arguments, "want "+want.String())
	}
	if q.base != nil {
		arguments = append(arguments, "shallow "+q.base.Tip().String(), "have "+q.base.Tip().String())
	}
	if q.depth > 0 {
		arguments = append(arguments, fmt.Sprint("deepen ", q.depth))
	}
	if filtered {
		arguments = append(arguments, "filter "+string(q.filter))
	}
	return command("fetch", append(arguments, "done"))
}

func (q packRequest) encodeV0(a *advertisement) (*packp.UploadPackRequest, []byte, error) {
	for _, want := range q.wants {
		if q.chooseWants == nil && !a.capabilities.Supports(capability.AllowReachableSHA1InWant) && !a.refs.has(want) {
			return nil, nil, errNotAdvertised
		}
	}
	request := packp.NewUploadPackRequest()
	request.Capabilities = a.choose(capability.MultiACKDetailed, capability.Sideband64k, capability.ThinPack, capability.OFSDelta, capability.Shallow, capability.NoProgress)
	request.Wants, request.Depth = slices.Clone(q.wants), packp.DepthCommits(q.depth)
	if q.base != nil {
		request.Shallows, request.Haves = []plumbing.Hash{q.base.Tip()}, []plumbing.Hash{q.base.Tip()}
	}
	var out bytes.Buffer
	err := errors.Join(request.UploadRequest.Encode(&out), request.UploadHaves.Encode(&out, false))
	return request, packet(out.Bytes(), "done"), err
}

// openPack passes over what comes before the pack. The request is nil in version 2.
func openPack(r *response, v0 *packp.UploadPackRequest) (io.Reader, error) {
	if v0 == nil {
		for {
			if line, err := r.line(); line == "packfile" || err != nil {
				return sideband.NewDemuxer(sideband.Sideband64k, r), err
			}
		}
	}
	decoded := packp.NewUploadPackResponse(v0)
	if err := decoded.Decode(io.NopCloser(r)); err != nil || !v0.Capabilities.Supports(capability.Sideband64k) {
		return decoded, err
	}
	return sideband.NewDemuxer(sideband.Sideband64k, decoded), nil
}
