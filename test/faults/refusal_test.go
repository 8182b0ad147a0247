//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"renderplan.dev/renderplan/api/v1alpha1"
	"renderplan.dev/renderplan/internal/base/fault"
)

const user, password = "robot", "first-password-4711"

// withCredentials gives the source, the branch and the registry one login.
func withCredentials(s *scene, spec *v1alpha1.RenderPlanSpec) {
	s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "login"}, StringData: map[string]string{
		"username": user, "password": password,
		corev1.DockerConfigJsonKey: fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q}}}`, s.registry.host(), user, password),
	}})
	login := &v1alpha1.SecretRef{Name: "login"}
	spec.Source.SecretRef, spec.Output.Git.SecretRef, spec.Output.OCI.SecretRef = login, login, login
}

func deny(status int, words string) breakage {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, words, status)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	sh := newShard(t)
	controller := sh.start(t, "--log-level=debug")
	for name, refusal := range map[string]struct {
		begin, end func(*scene)
		want       func(*scene, *v1alpha1.RenderPlan)
	}{
		"a protected branch": {
			begin: func(s *scene) { s.output.Hook(s.t, "pre-receive", "echo 'changes need a review' >&2; exit 1") },
			end:   func(s *scene) { s.output.Hook(s.t, "pre-receive", "exit 0") },
			want: func(s *scene, rp *v1alpha1.RenderPlan) {
				s.wantFailure(rp, fault.PushRejected, s.branch, s.output.URL, "changes need a review")
			},
		},
		"a revoked password": {
			begin: func(s *scene) { s.git.RequireAuth(user, "another") },
			end:   func(s *scene) { s.git.RequireAuth(user, password) },
			want: func(s *scene, rp *v1alpha1.RenderPlan) {
				s.wantFailure(rp, fault.AuthenticationFailed, s.source.URL, "rejected the credentials")
			},
		},
		"a login that may only read": {
			begin: func(s *scene) { s.spoil(pushList, deny(http.StatusForbidden, "write access is not granted")) },
			end:   (*scene).mend,
			want: func(s *scene, rp *v1alpha1.RenderPlan) {
				s.wantFailure(rp, fault.AuthenticationFailed, "pushing", s.output.URL, "write access is not granted")
			},
		},
		"a login that the registry refuses": {
			begin: func(s *scene) { s.spoil(askRegistry, deny(http.StatusUnauthorized, "no")) },
			end:   (*scene).mend,
			want: func(s *scene, rp *v1alpha1.RenderPlan) {
				s.wantGitAlone(rp, fault.AuthenticationFailed, "refused the credentials")
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.git.RequireAuth(user, password)
			rp := s.settle(sh, withRegistry, withCredentials)
			refusal.begin(s)
			commit := s.advance()
			s.announce(rp)
			refusal.want(s, rp)
			if strings.Contains(message(rp)+controller.Log(), password) {
				t.Error("the password is in the status or the log")
			}
			s.wantArtifacts(1)

			refusal.end(s)
			s.wantRendered(rp, commit)
			s.wantHistory(shop, 1, 2)
		})
	}
}
