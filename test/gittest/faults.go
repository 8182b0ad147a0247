package gittest

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// A Fault is a way in which a connection breaks.
type Fault int

// The faults. With all but Refuse, Git has carried out the request.
const (
	Refuse   Fault = iota // closes the connection before Git sees the request
	Lose                  // closes the connection in place of the answer
	Cut                   // closes the connection half-way through the answer
	Truncate              // ends the answer half-way, as if it were complete
	Stall                 // sends half of the answer, and then nothing until the client leaves
)

// Break makes the next requests of one kind fail, as many as times says. It replaces any Interceptor.
func (s *Server) Break(kind Kind, fault Fault, times int) {
	var seen atomic.Int64
	s.Intercept(func(k Kind, w http.ResponseWriter, r *http.Request, git http.Handler) {
		if k != kind || seen.Add(1) > int64(times) {
			git.ServeHTTP(w, r)
			return
		}
		fault.Serve(w, r, git)
	})
}

// Serve answers one request with the fault, for use in an Interceptor.
func (f Fault) Serve(w http.ResponseWriter, r *http.Request, git http.Handler) {
	if f == Refuse {
		panic(http.ErrAbortHandler)
	}
	answer := httptest.NewRecorder()
	git.ServeHTTP(answer, r)
	if f == Lose {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	if f == Truncate {
		return
	}
	_ = http.NewResponseController(w).Flush()
	if f == Stall {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}
