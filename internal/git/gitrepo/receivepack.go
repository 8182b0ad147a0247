package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"renderplan.dev/renderplan/internal/base/fault"
)

// A refUpdate is one exchange with git-receive-pack.
type refUpdate struct {
	packp.Command
	pack      io.ReadCloser // nil for a deletion
	withdrawn func() bool

	sent, banded bool
}

func (u *refUpdate) request(a *advertisement) ([]byte, error) {
	if u.withdrawn() {
		return nil, errWithdrawn
	}
	if a.refs[u.Name.String()].object != u.Old {
		return nil, ErrLostRace
	}
	if !a.capabilities.Supports(capability.ReportStatus) {
		return nil, errors.New("the server lacks the Git capability report-status")
	}
	request := packp.ReferenceUpdateRequest{
		Commands: []*packp.Command{&u.Command}, Capabilities: a.choose(capability.ReportStatus, capability.Sideband64k, capability.Quiet),
		Packfile: u.pack,
	}
	u.sent, u.banded = true, a.capabilities.Supports(capability.Sideband64k)
	var out bytes.Buffer
	err := request.Encode(&out)
	return out.Bytes(), err
}

func (u *refUpdate) answer(r *response) error {
	var said serverMessage
	var report io.Reader = r
	if u.banded {
		band := sideband.NewDemuxer(sideband.Sideband64k, r)
		band.Progress = &said
		whole, err := io.ReadAll(io.LimitReader(band, 1<<20))
		if err != nil {
			return fmt.Errorf("%w%s", err, said.suffix())
		}
		report = bytes.NewReader(whole)
	}
	status := packp.NewReportStatus()
	if err := status.Decode(report); err != nil {
		return fmt.Errorf("%w%s", err, said.suffix())
	}
	if status.UnpackStatus != "ok" {
		return fault.New(fault.PushRejected, "the server could not store the commit%s%s", quoted(status.UnpackStatus), said.suffix())
	}
	for _, result := range status.CommandStatuses {
		switch {
		case result.ReferenceName != u.Name:
		case result.Status == "ok":
			return nil
		case strings.Contains(said.suffix()+result.Status, ".lock"):
			// Another push has the ref's lock, and may not have moved it yet.
			return fault.New(fault.PushRejected, "%w%s%s", errRetryPush, quoted(result.Status), said.suffix())
		default:
			return fault.New(fault.PushRejected, "the server rejected the push%s%s", quoted(result.Status), said.suffix())
		}
	}
	return errors.New("the server did not report on the ref" + said.suffix())
}
