package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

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

// A fetchRequest asks git-upload-pack for objects, in one round.
type fetchRequest struct {
	tip plumbing.Hash // the commit or file that the pack is for
	// from, if set, chooses refs to ask for in the tip's place.
	from   func(ref string, t target) bool
	ref    string // where the tip was seen, if anywhere
	depth  int    // generations, counting the tip, or 0 for all
	base   store.Snapshot
	filter packp.Filter // applied only in version 2, which can ask for a file by its name
	limit  int64        // 0 for Limits.FetchBytes
}

// wants returns what to ask a server with these refs for.
func (q fetchRequest) wants(all refs, byName bool) (wants []plumbing.Hash) {
	if object, listed := all.find(q.tip); q.from == nil && (listed || byName) {
		return []plumbing.Hash{object}
	}
	for ref, t := range all {
		if q.from != nil && q.from(ref, t) {
			wants = append(wants, t.object)
		}
	}
	return wants
}

// errNotAdvertised stands in for the refusal of a request that version 0 does not allow. Some servers answer one with HTTP 500.
const errNotAdvertised = refusal("no ref points to the commit")

// receive returns the request's base with the pack on top.
func (l *Listing) receive(ctx context.Context, q fetchRequest) (snapshot store.Snapshot, err error) {
	e, asked := exchange{service: uploadPack, known: &l.advertisement}, q
	var v0 *packp.UploadPackRequest
	e.request = func(a *advertisement) (request []byte, err error) {
		if q = asked; !a.capabilities.Supports(capability.Shallow) {
			q.depth, q.base = 0, nil
		}
		if !a.v2 || !a.capabilities.Supports(capability.Filter) {
			q.filter = ""
		}
		wants := q.wants(l.refs, true)
		if !a.v2 {
			wants = q.wants(a.refs, a.capabilities.Supports(capability.AllowReachableSHA1InWant))
		}
		if len(wants) == 0 {
			return nil, errNotAdvertised
		}
		if l.client.fetches.Add(1); a.v2 {
			return q.encodeV2(wants), nil
		}
		v0, request, err = q.encodeV0(a, wants)
		return request, err
	}
	e.answer = func(r *response) error {
		pack, err := openPack(r, v0)
		if err == nil {
			snapshot, err = l.client.cache.Receive(ctx, pack, q.tip, q.base, cmp.Or(q.limit, l.client.options.Limits.FetchBytes))
		}
		return err
	}
	switch err = l.transport.exchange(ctx, e); {
	case q.filter != "" && l.mayBeServedOtherwise(err):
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
func (q fetchRequest) encodeV2(wants []plumbing.Hash) []byte {
	arguments := []string{"thin-pack", "ofs-delta", "no-progress"}
	for _, want := range wants {
		arguments = append(arguments, "want "+want.String())
	}
	if q.base != nil {
		arguments = append(arguments, "shallow "+q.base.Tip().String(), "have "+q.base.Tip().String())
	}
	if q.depth > 0 {
		arguments = append(arguments, fmt.Sprint("deepen ", q.depth))
	}
	if q.filter != "" {
		arguments = append(arguments, "filter "+string(q.filter))
	}
	return command("fetch", append(arguments, "done"))
}

func (q fetchRequest) encodeV0(a *advertisement, wants []plumbing.Hash) (*packp.UploadPackRequest, []byte, error) {
	request := packp.NewUploadPackRequest()
	request.Capabilities = a.choose(capability.MultiACKDetailed, capability.Sideband64k, capability.ThinPack, capability.OFSDelta, capability.Shallow, capability.NoProgress)
	request.Wants, request.Depth = wants, packp.DepthCommits(q.depth)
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
