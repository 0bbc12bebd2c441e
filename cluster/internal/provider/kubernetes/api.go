package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
)

// serviceAccount is where Kubernetes puts a pod's credentials.
const serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount"

// An api makes the three calls on pods that the provider needs.
type api struct {
	client *http.Client
	// pods is the URL of the namespace's pods.
	pods      string
	tokenFile string
}

func newAPI(config Config) (*api, error) {
	if config.URL == "" {
		var err error
		if config, err = inCluster(config); err != nil {
			return nil, err
		}
	}
	server, err := url.Parse(config.URL)
	if err != nil || server.Host == "" || server.Scheme != "https" && (server.Scheme != "http" || config.TokenFile != "") {
		return nil, errors.New("--kubernetes-url must be https://HOST[:PORT], or http://HOST[:PORT] with no token")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A request that times out closes its connection only in HTTP/1. HTTP/2 would go on using a dead one.
	transport.Protocols, transport.TLSClientConfig = new(http.Protocols), &tls.Config{}
	transport.Protocols.SetHTTP1(true)
	if config.CAFile != "" {
		certificates, err := os.ReadFile(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA of Kubernetes: %w", err)
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no PEM certificate", config.CAFile)
		}
	}
	a := &api{
		client: &http.Client{Transport: transport}, tokenFile: config.TokenFile,
		pods: server.JoinPath("api/v1/namespaces", cmp.Or(config.Namespace, "default"), "pods").String(),
	}
	_, err = a.token()
	return a, err
}

// inCluster fills in what config leaves out from the pod that this process runs in.
func inCluster(config Config) (Config, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return config, errors.New("--provider kubernetes needs --kubernetes-url, since this process does not run in a pod")
	}
	config.URL = "https://" + net.JoinHostPort(host, port)
	config.TokenFile = cmp.Or(config.TokenFile, path.Join(serviceAccount, "token"))
	config.CAFile = cmp.Or(config.CAFile, path.Join(serviceAccount, "ca.crt"))
	if config.Namespace == "" {
		namespace, err := os.ReadFile(path.Join(serviceAccount, "namespace"))
		if err != nil {
			return config, fmt.Errorf("reading the pod's service account: %w", err)
		}
		config.Namespace = strings.TrimSpace(string(namespace))
	}
	return config, nil
}

// token reads the file each time, because Kubernetes replaces the token in it.
func (a *api) token() (string, error) {
	if a.tokenFile == "" {
		return "", nil
	}
	token, err := os.ReadFile(a.tokenFile)
	if err != nil {
		return "", fmt.Errorf("reading the token for Kubernetes: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}

func (a *api) list(ctx context.Context, selector string) ([]pod, error) {
	var list struct{ Items []pod }
	err := a.call(ctx, http.MethodGet, "?labelSelector="+url.QueryEscape(selector), nil, &list)
	return list.Items, err
}

func (a *api) create(ctx context.Context, manifest []byte) error {
	// Without strictness, a misspelt field of the template would be dropped in silence.
	return a.call(ctx, http.MethodPost, "?fieldValidation=Strict", manifest, &struct{}{})
}

func (a *api) remove(ctx context.Context, name string) error {
	return a.call(ctx, http.MethodDelete, "/"+name, nil, &struct{}{})
}

func (a *api) call(ctx context.Context, method, suffix string, body []byte, reply any) error {
	token, err := a.token()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.pods+suffix, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode < http.StatusMultipleChoices:
		return json.Unmarshal(answer, reply)
	case response.StatusCode == http.StatusNotFound && method == http.MethodDelete:
		return nil
	}
	var status struct{ Message string }
	if json.Unmarshal(answer, &status) != nil || status.Message == "" {
		return errors.New(response.Status)
	}
	return errors.New(status.Message)
}
