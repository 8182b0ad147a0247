package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// gitlabCheck accepts a secret token, which the request carries, and a signing
// token, with which GitLab signs as the Standard Webhooks specification says.
func gitlabCheck(header http.Header, body []byte) func(token []byte) bool {
	isCarried := carried(header.Get("X-Gitlab-Token"))
	return func(token []byte) bool {
		encoded, isSigning := strings.CutPrefix(string(token), "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !isSigning || err != nil || len(key) == 0 {
			return isCarried(token)
		}
		mac := hmac.New(sha256.New, key)
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
		want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		return isCarried(token) || slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(sent string) bool { return hmac.Equal(want, []byte(sent)) })
	}
}
