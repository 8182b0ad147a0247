package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

// say writes one message. Messages quote the source, so control characters are kept from the terminal.
func say(w io.Writer, format string, args ...any) {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, fmt.Sprintf(format, args...))
	_, _ = fmt.Fprintln(w, text)
}

func warn(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(w, "warning: %s", warning)
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// A progress is one line on a terminal, shown once a run has taken a while.
type progress struct {
	mu          sync.Mutex
	done, total int
}

// showProgress returns a callback for the engine, and a function that clears the line.
func showProgress(w io.Writer) (update func(done, total int), stop func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	p, quit := &progress{}, make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		start, wait := time.Now(), 500*time.Millisecond
		for {
			select {
			case <-time.After(wait):
				wait = 100 * time.Millisecond
				_, _ = fmt.Fprintf(w, "\r\x1b[K%s  %.1fs", p, time.Since(start).Seconds())
			case <-quit:
				_, _ = fmt.Fprint(w, "\r\x1b[K")
				return
			}
		}
	})
	return p.update, func() { close(quit); drawing.Wait() }
}

func (p *progress) update(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = done, total
}

func (p *progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	const width = 24
	switch p.done {
	case 0:
		return "Starting"
	case p.total:
		return "Finishing"
	default:
		filled := p.done * width / p.total
		return fmt.Sprintf("Building [%s%s] %d/%d", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), p.done, p.total)
	}
}
