package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A service is the program on the server.
type service string

const (
	uploadPack  service = "git-upload-pack"
	receivePack service = "git-receive-pack"
)

// version is the value of GIT_PROTOCOL. A server that does not know version 2 answers in version 0.
func (s service) version() string {
	if s == uploadPack {
		return "version=2"
	}
	return "version=0"
}

// A transport carries Git's protocol. It returns soon after the context ends.
type transport interface {
	exchange(ctx context.Context, e exchange) error
}

// An exchange is one request and its answer.
type exchange struct {
	service service
	// known, if set, spares a stateless transport the advertisement.
	known *advertisement
	// request returns nil if the advertisement was all that was wanted.
	request func(*advertisement) ([]byte, error)
	answer  func(*response) error
}

// An advertisement is what a service says first. In version 2 it has no refs.
type advertisement struct {
	v2           bool
	recalled     bool // from the cache, and so perhaps outdated
	capabilities *capability.List
	refs         refs
	head         string // the ref that HEAD points to, if the server says
	base         string // the URL that answered, after redirects
}

// refs are by their full names.
type refs map[string]target

// A target is what a ref points to. The two differ for an annotated tag.
type target struct{ object, commit plumbing.Hash }

// find returns the object to ask for in order to get commit, if a ref points to that.
func (r refs) find(commit plumbing.Hash) (object plumbing.Hash, ok bool) {
	for _, t := range r {
		if t.commit == commit {
			return t.object, true
		}
	}
	return commit, false
}

// choose returns those of the capabilities that the server has.
func (a *advertisement) choose(wanted ...capability.Capability) *capability.List {
	chosen := capability.NewList()
	for _, c := range wanted {
		if a.capabilities.Supports(c) {
			_ = chosen.Add(c) // none takes an argument
		}
	}
	return chosen
}

var (
	errCutShort = errors.New("the server's answer was cut short")
	errSHA256   = fault.New(fault.UnsupportedSource, "the repository uses SHA-256 object names; only SHA-1 repositories are supported")
)

// A refusal is an error that the server sent in place of an answer.
type refusal string

func (r refusal) Error() string { return "the server refused" + quoted(string(r)) }

// mayBeServedOtherwise reports whether err is a refusal that another request could get round.
// In version 2, Git says "not our ref" only of an object that it does not have.
func (a *advertisement) mayBeServedOtherwise(err error) bool {
	var said refusal
	if !errors.As(err, &said) {
		return false
	}
	if a.v2 {
		return !strings.Contains(string(said), "not our ref")
	}
	return !a.capabilities.Supports(capability.AllowReachableSHA1InWant)
}

// A response is what the server sends. Every message in it has an end mark, so reaching its end is
// an error. It remembers why a read failed, which go-git's decoders do not pass on.
type response struct {
	from *bufio.Reader
	left int64 // bytes that may be read, if that is positive
	err  error
}

func newResponse(r io.Reader) *response { return &response{from: bufio.NewReaderSize(r, 64<<10)} }

// maxRefBytes bounds a list of refs, which stays in memory. A million refs fit.
const maxRefBytes = 128 << 20

func (r *response) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if n, r.err = r.from.Read(p); errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
		r.err = errCutShort
	}
	if r.left > 0 {
		if r.left -= int64(n); r.left <= 0 {
			r.err = fault.New(fault.LimitExceeded, "the repository's list of refs has more than %d bytes", maxRefBytes)
		}
	}
	return n, r.err
}

// explain returns the cause of an error from decoding the response.
func (r *response) explain(err error) error {
	var line *pktline.ErrorLine
	switch {
	case err == nil:
		return nil
	case errors.As(err, &line):
		return refusal(line.Text)
	case r.err != nil && !errors.Is(err, r.err):
		return r.err
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return errors.New("the server's answer is not Git's protocol")
	default:
		return err
	}
}

// delimiter parts the sections of a message in version 2. go-git's scanner refuses it.
const delimiter = "0001"

// line returns the next packet without its newline, and "" for a flush packet.
func (r *response) line() (string, error) {
	if next, _ := r.from.Peek(len(delimiter)); string(next) == delimiter {
		_, _ = r.from.Discard(len(delimiter))
	}
	packets := pktline.NewScanner(r)
	packets.Scan()
	return strings.TrimSuffix(string(packets.Bytes()), "\n"), packets.Err()
}

func (r *response) advertisement() (*advertisement, error) {
	r.left = maxRefBytes
	defer func() { r.left = 0 }()
	line, err := r.line()
	if strings.HasPrefix(line, "# service=") {
		if line, err = r.line(); line == "" && err == nil {
			line, err = r.line()
		}
	}
	a := &advertisement{capabilities: capability.NewList(), refs: refs{}}
	switch {
	case err != nil || line == "":
	case line == "version 2":
		err = a.decodeV2(r)
	case strings.Contains(line, "object-format=sha256"):
		err = errSHA256
	default:
		err = a.decodeV0(io.MultiReader(bytes.NewReader(packet(nil, line)), r))
	}
	return a, r.explain(err)
}

func (a *advertisement) decodeV0(r io.Reader) error {
	decoded := packp.NewAdvRefs()
	if err := decoded.Decode(r); err != nil {
		return err
	}
	a.capabilities = decoded.Capabilities
	if decoded.Head != nil {
		decoded.References["HEAD"] = *decoded.Head
	}
	for name, id := range decoded.References {
		a.refs[name] = target{id, id}
	}
	for name, id := range decoded.Peeled {
		a.refs[name] = target{a.refs[name].object, id}
	}
	for _, symref := range a.capabilities.Get(capability.SymRef) {
		if ref, ok := strings.CutPrefix(symref, "HEAD:"); ok {
			a.head = ref
		}
	}
	return nil
}

// decodeV2 keeps the features of the command fetch, which have the names of version 0's capabilities.
func (a *advertisement) decodeV2(r *response) error {
	for a.v2 = true; ; {
		line, err := r.line()
		if line == "object-format=sha256" {
			return errSHA256
		}
		if features, ok := strings.CutPrefix(line, "fetch="); ok {
			err = a.capabilities.Decode([]byte(features))
		}
		if line == "" || err != nil {
			return err
		}
	}
}

func packet(request []byte, line string) []byte {
	return fmt.Appendf(request, "%04x%s\n", len(line)+5, line)
}

// command encodes a request in version 2.
func command(name string, arguments []string) []byte {
	request := append(packet(nil, "command="+name), delimiter...)
	for _, argument := range arguments {
		request = packet(request, argument)
	}
	return append(request, pktline.FlushPkt...)
}
