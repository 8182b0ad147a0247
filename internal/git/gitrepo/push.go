package gitrepo

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/git/store"
)

// ErrLostRace is in the chain of a Push's error if the ref no longer had the listed value.
var ErrLostRace = errors.New("someone else moved the ref first")

// errUnsettled marks a failed push that may well succeed at once if it is made again.
var errUnsettled = errors.New("the push did not go through")

// Push moves ref, a full name, from its listed value to commit, or deletes it if
// commit is nil. The server compares and swaps. The listed value must be a parent
// of commit, so nothing is ever forced. A push whose answer is lost is recognised.
func (l *Listing) Push(ctx context.Context, ref string, commit *Commit) error {
	u := update{ref: ref, from: l.refs[ref].object}
	if commit != nil {
		u.to, u.objects = commit.id, commit.unsent
	}
	switch {
	case plumbing.ReferenceName(ref).Validate() != nil:
		return fault.New(fault.InvalidPlan, "%q is not a valid name for a ref (see `git check-ref-format`)", ref)
	case u.from == u.to:
		return nil
	case commit != nil && u.from != (store.ID{}) && !slices.Contains(commit.Parents, u.from.String()):
		return fault.New(fault.InternalError, "pushing %s to %s would discard the commit %s", u.to, ref, u.from)
	}
	defer l.client.pushes.Add(1)
	err := l.transport.exchange(ctx, exchange{service: receivePack, request: u.request, answer: u.answer})
	if err != nil && u.sent && ctx.Err() == nil {
		err = l.settle(ctx, &u, err)
	}
	if errors.Is(err, ErrLostRace) {
		return fault.New(fault.PushRejected, "pushing %s to %s: %w", ref, l.remote.URL, err)
	}
	if err != nil {
		return l.failure(ctx, "pushing "+strings.TrimPrefix(ref, branchPrefix)+" to", err)
	}
	if commit != nil && len(commit.unsent) > 0 {
		if objects, err := commit.live(); err == nil {
			l.keep(ref, objects.snapshot())
		}
	}
	return nil
}

// settle learns from the ref what became of a failed push, since every forge words a lost race differently.
func (l *Listing) settle(ctx context.Context, u *update, failure error) error {
	now, err := l.client.List(ctx, l.remote)
	if err != nil {
		return failure
	}
	answered := fault.ReasonOf(failure) == fault.PushRejected
	switch tip := now.refs[u.ref].object; {
	case tip == u.to:
		return nil
	case tip == u.from && fault.ReasonOf(failure) == fault.InternalError:
		return fmt.Errorf("%w: %w", errUnsettled, failure)
	case tip == u.from:
		return failure
	case !answered && now.descends(ctx, u.ref, u.to):
		return nil
	default:
		return ErrLostRace
	}
}

// descends reports whether ancestor is in the recent history of ref.
func (l *Listing) descends(ctx context.Context, ref string, ancestor store.ID) bool {
	const recent = 64
	snapshot, _, err := l.download(ctx, wish{commit: l.refs[ref].commit, ref: ref, depth: recent}, nil)
	_, found := snapshot.Find(ancestor)
	return err == nil && found
}

// An update is one exchange with git-receive-pack.
type update struct {
	ref      string
	from, to store.ID
	objects  store.Snapshot

	sent, banded bool
}

func (u *update) request(a *advertisement) ([]byte, error) {
	if a.refs[u.ref].object != u.from {
		return nil, ErrLostRace
	}
	if !a.has("report-status") {
		return nil, errors.New("the server lacks the Git capability report-status")
	}
	request := appendPacket(nil, "%s %s %s\x00%s", u.from, u.to, u.ref, a.choose("report-status", "side-band-64k", "quiet"))
	request = append(request, flushPacket...)
	u.sent, u.banded = true, a.has("side-band-64k")
	if u.to == (store.ID{}) {
		return request, nil
	}
	return appendPack(request, u.objects)
}

func (u *update) answer(r io.Reader) error {
	said := &words{}
	if u.banded {
		band := newBandReader(r)
		report, err := io.ReadAll(io.LimitReader(band, 1<<20))
		if err != nil {
			return err
		}
		r, said = bytes.NewReader(report), &band.said
	}
	packets := pktline.NewScanner(r)
	for packets.Scan() {
		line := strings.TrimSuffix(string(packets.Bytes()), "\n")
		if problem, ok := strings.CutPrefix(line, "unpack "); ok && problem != "ok" {
			return fault.New(fault.PushRejected, "the server could not store the commit%s%s", quoted(problem), said.suffix())
		}
		if problem, ok := strings.CutPrefix(line, "ng "+u.ref+" "); ok {
			return rejection(problem, said)
		}
		if line == "ok "+u.ref {
			return nil
		}
	}
	return packetError(packets)
}

func rejection(problem string, said *words) error {
	// Another push holds the ref's lock, and may not have moved it yet.
	if strings.Contains(string(said.text)+problem, ".lock") {
		return fault.New(fault.PushRejected, "%w%s%s", errUnsettled, quoted(problem), said.suffix())
	}
	return fault.New(fault.PushRejected, "the server rejected the push%s%s", quoted(problem), said.suffix())
}

// appendPack writes every object whole: a search for deltas takes longer than sending small files.
func appendPack(request []byte, segments store.Snapshot) ([]byte, error) {
	out := bytes.NewBuffer(request)
	out.WriteString("PACK\x00\x00\x00\x02\x00\x00\x00\x00")
	deflate, err := zlib.NewWriterLevel(out, zlib.BestSpeed)
	if err != nil {
		return nil, err
	}
	var count uint32
	for i, segment := range segments {
		for object := range segment.Objects() {
			if _, written := segments[:i].Find(object.ID); written {
				continue
			}
			content, err := object.Bytes()
			if err != nil {
				return nil, err
			}
			out.Write(objectHeader(object.Kind, uint64(len(content))))
			deflate.Reset(out)
			_, _ = deflate.Write(content) // a Buffer takes everything
			_ = deflate.Close()
			count++
		}
	}
	pack := out.Bytes()[len(request):]
	binary.BigEndian.PutUint32(pack[8:], count)
	sum := sha1.Sum(pack)
	return append(out.Bytes(), sum[:]...), nil
}

// objectHeader has the kind and four bits of the size in its first byte, and the rest as a varint.
func objectHeader(kind store.Kind, size uint64) []byte {
	first := byte(kind)<<4 | byte(size&0x0f)
	if size>>4 == 0 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, size>>4)
}
