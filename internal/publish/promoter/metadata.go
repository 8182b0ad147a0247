package promoter

import (
	"bytes"
	"encoding/json"
	"net/mail"
	"net/url"
	"regexp"
	"strings"
	"time"

	"renderplan.dev/renderplan/internal/base/giturl"
	"renderplan.dev/renderplan/internal/git/gitrepo"
	"renderplan.dev/renderplan/internal/publish/branch"
)

const metadataName = "hydrator.metadata"

// metadata is the content of the file, and with DrySHA alone that of the note.
type metadata struct {
	DrySHA string `json:"drySha"`
	about
	References []reference `json:"references,omitempty"`
}

type about struct {
	RepoURL string `json:"repoURL,omitempty"`
	Author  string `json:"author,omitempty"`
	Date    string `json:"date,omitempty"`
	Subject string `json:"subject,omitempty"`
	Body    string `json:"body,omitempty"`
}

// A reference is the commit of an application's code that led to the source commit.
type reference struct {
	Commit referenced `json:"commit"`
}

type referenced struct {
	SHA string `json:"sha,omitempty"`
	about
}

func describe(source *gitrepo.Commit, sourceURL string) metadata {
	subject, body, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(source.Message, "\r\n", "\n")), "\n\n")
	m := metadata{DrySHA: source.Hash, about: about{
		RepoURL: webURL(sourceURL),
		Author:  source.Author.Name + " <" + source.Author.Email + ">",
		Date:    source.Author.When.Format(time.RFC3339),
		Subject: strings.ReplaceAll(subject, "\n", " "),
		Body:    strings.TrimSpace(body),
	}}
	var commit referenced
	for _, trailer := range branch.Trailers(source.Message) {
		if field, ok := strings.CutPrefix(strings.ToLower(trailer.Key), "argocd-reference-commit-"); ok {
			commit.set(field, trailer.Value)
		}
	}
	if commit != (referenced{}) {
		m.References = []reference{{commit}}
	}
	return m
}

// webURL gives a repository's URL in the form from which Promoter makes links. It is empty if there is none.
func webURL(text string) string {
	u, err := giturl.Parse(text)
	switch {
	case err != nil || u.Scheme == "file":
		return ""
	case u.Scheme == "ssh":
		return (&url.URL{Scheme: "https", Host: u.Host, Path: "/" + strings.TrimPrefix(u.Path, "/")}).String()
	default:
		return u.String()
	}
}

// shaForm is a full hash. Promoter cannot write its status with an abbreviated one.
var shaForm = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// set leaves out a value that is not valid, since Promoter would refuse the whole file for it.
func (r *referenced) set(field, value string) {
	switch field {
	case "author":
		if address, err := mail.ParseAddress(value); err == nil {
			r.Author = strings.TrimSpace(address.Name + " <" + address.Address + ">")
		}
	case "sha":
		if value = strings.ToLower(value); shaForm.MatchString(value) {
			r.SHA = value
		}
	case "subject":
		r.Subject = value
	case "body":
		_ = json.Unmarshal([]byte(value), &r.Body)
	case "repourl":
		r.RepoURL = webURL(value)
	case "date":
		if when, err := time.Parse(time.RFC3339, value); err == nil {
			r.Date = when.Format(time.RFC3339)
		}
	}
}

func (m metadata) encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(m)
	return text.Bytes(), err
}

// drySHAInFile is empty if the commit is nil, or has no such file or a malformed one.
func drySHAInFile(commit *gitrepo.Commit, path string) (string, error) {
	if commit == nil {
		return "", nil
	}
	entry, found, err := commit.Find(path)
	if !found || entry.Mode != gitrepo.File {
		return "", err
	}
	text, err := commit.ReadOutput(entry)
	var m metadata
	_ = json.Unmarshal(text, &m)
	return m.DrySHA, err
}
