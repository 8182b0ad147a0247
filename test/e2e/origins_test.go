package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

// checkOriginLink follows the link of a comment about a new tag to Gitea's page of the line that set it.
func (t team) checkOriginLink(f forge, comment, commit, tag string) {
	t.Helper()
	before, _, _ := strings.Cut(t.promote(tag)[prodOverlay], tag)
	line := 1 + strings.Count(before, "\n")
	link := regexp.MustCompile(fmt.Sprintf("\\[`%s:%d`\\]\\((\\S+/%s/\\S+)#L%[2]d\\) \\| images", prodOverlay, line, commit)).FindStringSubmatch(comment)
	if link == nil {
		t.Fatalf("the comment has no link to %s:%d:\n%s", prodOverlay, line, comment)
	}
	// Pages take no token, so the test signs in as a browser does.
	jar, err := cookiejar.New(nil)
	t.must(err)
	browser := &http.Client{Jar: jar}
	response, err := browser.PostForm(f.URL+"/user/login", url.Values{"user_name": {f.User}, "password": {f.Password}})
	t.must(err)
	t.must(response.Body.Close())
	response, err = browser.Get(link[1])
	t.must(err)
	page, err := io.ReadAll(response.Body)
	t.must(err)
	t.must(response.Body.Close())
	t.equal("the status of "+link[1], http.StatusOK, response.StatusCode)
	row := regexp.MustCompile(fmt.Sprintf(`(?s)id="L%d".*?</tr>`, line)).FindString(string(page))
	t.contains(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(row, ""), tag)
}
