package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"renderplan.dev/renderplan/api/v1alpha1"
)

func TestAGroupsWebhookIsAcceptedForAnyOfItsRepositories(t *testing.T) {
	var plans []v1alpha1.RenderPlan
	for i := range 2 * maxNeighbours {
		plans = append(plans, planOn("far", fmt.Sprint("https://git.example.com/other/", i), fmt.Sprint("absent", i), nil))
	}
	plans = append(plans, planOn("near", "https://git.example.com/shop/else.git", "hook", nil))
	for key, want := range map[string]string{token: "202", "guess": "401"} {
		if answer, runs := send(t, plans, forges["GitLab"](key, "refs/heads/main")); !strings.HasPrefix(answer, want) || len(runs) != 0 {
			t.Errorf("%s: answer %q, runs %v", key, answer, runs)
		}
	}
}

// The values are the example of the Standard Webhooks libraries' tests.
func TestGitLabSigningToken(t *testing.T) {
	const signing, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
	header := http.Header{
		"Webhook-Id": {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, "Webhook-Timestamp": {"1614265330"},
		"Webhook-Signature": {"v1,b2xkZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	if !gitlabCheck(header, []byte(body))([]byte(signing)) {
		t.Error("the signature was refused")
	}
	if gitlabCheck(header, []byte(body+" "))([]byte(signing)) || gitlabCheck(header, []byte(body))([]byte("whsec_AAAA")) {
		t.Error("another body or token was accepted")
	}

	push := forges["GitLab"]("", "refs/heads/main")
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("1.2." + push.body))
	push.header["Webhook-Id"], push.header["Webhook-Timestamp"], push.header["Webhook-Signature"] = "1", "2", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
	if answer, runs := send(t, []v1alpha1.RenderPlan{planOn("shop", httpURL, "signing", nil)}, push); len(runs) != 1 {
		t.Errorf("answer %q, runs %v", answer, runs)
	}
}
