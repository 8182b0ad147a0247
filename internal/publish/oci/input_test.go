package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"

	"renderplan.dev/renderplan/internal/base/dockerconfig"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/manifest"
)

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"oci://Registry.example.com/shop/prod/": "registry.example.com/shop/prod",
		"oci://registry/shop":                   "registry/shop",
		"oci://[::1]:5000/a__b/c-d.e":           "[::1]:5000/a__b/c-d.e",
	} {
		if got := must(parseRepository(url))(t).Name(); got != want {
			t.Errorf("%s is %s, want %s", url, got, want)
		}
	}
	for url, want := range map[string]string{
		"https://example.com/shop":            "oci://<registry>/<repository>",
		"oci://example.com":                   "oci://<registry>/<repository>",
		"oci://user:hunter2@example.com/shop": "no credentials",
		"oci://user:hunter2/@example.com/a":   "no tag or digest",
		"oci://example.com/shop:latest":       "output.oci.tags",
		"oci://example.com/Shop":              "lower-case",
		"oci://example.com/a/../b":            "lower-case",
		"oci://example.com:port/shop":         "host name",
	} {
		err := Validate(url, []string{"latest"})
		wantFault(t, err, fault.InvalidPlan, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
	for _, tags := range [][]string{nil, {""}, {"ok", "a/b"}, {"-a"}, {"v1+2"}, {"a\n"}, {strings.Repeat("a", 129)}} {
		wantFault(t, Validate("oci://example.com/shop", tags), fault.InvalidPlan, "output.oci.tags")
	}
}

func TestDockerConfig(t *testing.T) {
	text := []byte("\ufeff" + `{"auths": {
		"https://index.docker.io/v1/": {"username": "hub", "password": "p"},
		"*.example.com": {"username": "wildcard", "password": "p"},
		"https://a.example.com/": {"auth": "aG9zdDpw"},
		"a.example.com/shop": {"username": "path", "password": "p"}}}` + "\r\n")
	for url, want := range map[string]string{
		"oci://docker.io/shop/prod":     "hub",
		"oci://a.example.com/shop/prod": "path",
		"oci://a.example.com/shopping":  "host",
		"oci://b.example.com/shop":      "wildcard",
		"oci://c.b.example.com/shop":    "",
		"oci://a.example.com:8443/shop": "",
	} {
		got, err := dockerconfig.Login(text, must(parseRepository(url))(t))
		if got.Username != want || (err != nil) != (want == "") {
			t.Errorf("%s: user %q, %v; want %q", url, got.Username, err, want)
		}
	}
	config := configFor("oci://example.com/shop")
	for want, secret := range map[string]map[string][]byte{
		"has no key .dockerconfigjson":       {"password": []byte("p")},
		"is not JSON":                        {dockerconfig.Key: []byte("{")},
		"has no credentials for example.com": {dockerconfig.Key: []byte(`{"credsStore": "helper", "auths": {"example.com": {}}}`)},
	} {
		config.Secret = secret
		_, err := New(config)
		wantFault(t, err, fault.InvalidReference, want)
	}
}

func TestPackIgnoresOrderAndRefusesBadPaths(t *testing.T) {
	files := proposal(commitA, render("one")).Files
	forward, _, err := pack(files)
	slices.Reverse(files)
	backward, _, _ := pack(files)
	if err != nil || !bytes.Equal(forward, backward) {
		t.Errorf("the order of the files changes the archive: %v", err)
	}
	for _, path := range []string{"../a", "/a", "", `..\a`, files[0].Path} {
		_, _, err := pack(append([]manifest.File{{Path: path}}, files...))
		wantFault(t, err, fault.InvalidTarget, "leaves the artifact")
	}
}

func archiveOf(t *testing.T, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressor)
	for _, header := range headers {
		if err := w.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestUnpack(t *testing.T) {
	dir := tar.Header{Name: "./", Typeflag: tar.TypeDir}
	if files := must(unpack(archiveOf(t, dir, tar.Header{Name: "./a"}), 1000))(t); len(files) != 1 || files["a"] == nil {
		t.Errorf("got %v", files)
	}
	for name, archive := range map[string][]byte{
		"parent":   archiveOf(t, tar.Header{Name: "a/../../b"}),
		"absolute": archiveOf(t, tar.Header{Name: "/a"}),
		"link":     archiveOf(t, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}),
		"twice":    archiveOf(t, tar.Header{Name: "a"}, tar.Header{Name: "./a"}),
		"cut":      archiveOf(t, tar.Header{Name: "a"})[:30],
		"not gzip": []byte("text"),
	} {
		if _, err := unpack(archive, 1000); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err := unpack(archiveOf(t, slices.Repeat([]tar.Header{dir}, 100)...), 1000)
	wantFault(t, err, fault.LimitExceeded, "--max-output-size")
}
