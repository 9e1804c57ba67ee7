package engine

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"textsql/dataset"
)

// IsURL tells a server's URL from a file's path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// Redact returns a location that is fit to show or store: a URL loses its
// password and its parameters, which may hold another.
func Redact(location string) string {
	if !IsURL(location) {
		return location
	}
	parsed, err := parseURL(location)
	if err != nil {
		scheme, _, _ := strings.Cut(location, "://")
		return scheme + "://..."
	}
	shown := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}
	if parsed.User != nil {
		shown.User = url.User(parsed.User.Username())
	}
	return shown.String()
}

// The library's errors quote the URL. And with a bare / ? or # in a password,
// it takes the password's start for a host and port. It takes JDBC's
// ;password=... for part of the host or path, which messages show.
func parseURL(location string) (*url.URL, error) {
	parsed, err := url.Parse(location)
	if err != nil || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@") ||
		strings.Contains(parsed.User.Username()+parsed.Host+parsed.EscapedPath(), ";") {
		return nil, errors.New("the database URL is malformed: write ENGINE://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with any @ / ? # % or space in the password percent-encoded")
	}
	return parsed, nil
}

// An address is a server's URL, understood.
type address struct {
	vendor *vendor
	url    *url.URL
	// reader, if set, logs in instead of the URL's own user.
	reader *login
}

func parseAddress(location string) (address, error) {
	parsed, err := parseURL(location)
	if err != nil {
		return address{}, err
	}
	// SQLAlchemy's URLs name a driver too, as in postgresql+psycopg.
	scheme, _, _ := strings.Cut(parsed.Scheme, "+")
	if scheme == "mariadb" {
		return address{}, errMariaDB
	}
	dialect, _ := dataset.ParseDialect(scheme)
	for _, vendor := range []*vendor{&postgres, &mysql, &sqlServer, &oracle} {
		if vendor.dialect == dialect && IsURL(location) {
			parsed.Scheme = string(dialect)
			if vendor.caselessParameters {
				parsed.RawQuery = lowerKeys(parsed.Query()).Encode()
			}
			return address{vendor: vendor, url: parsed}, nil
		}
	}
	return address{}, fmt.Errorf("%s is not a server's URL, which starts with postgres://, mysql://, sqlserver:// or oracle://", Redact(location))
}

// lowerKeys suits a driver that reads Database as database, and refuses a URL with both.
func lowerKeys(parameters url.Values) url.Values {
	lowered := url.Values{}
	for key, values := range parameters {
		key = strings.ToLower(key)
		lowered[key] = append(lowered[key], values...)
	}
	return lowered
}

// DialectOf returns the dialect of the database at a path or URL, without opening it.
func DialectOf(location string) (dataset.Dialect, error) {
	if !IsURL(location) {
		return dataset.SQLite, nil
	}
	address, err := parseAddress(location)
	if err != nil {
		return "", err
	}
	return address.vendor.dialect, nil
}

func (a address) String() string { return Redact(a.url.String()) }

// database is the URL's own database, if it names one.
func (a address) database() string {
	if name := a.url.Query().Get("database"); name != "" {
		return name
	}
	return strings.TrimPrefix(a.url.Path, "/")
}

// isLocal reports whether the server is on this machine, where encryption protects nothing.
func (a address) isLocal() bool {
	host := a.url.Hostname()
	return host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
}

// credentials returns the URL with the user that is to log in.
func (a address) credentials() *url.URL {
	result := *a.url
	if a.reader != nil {
		result.User = url.UserPassword(a.reader.Name, a.reader.Password)
		parameters := result.Query()
		maps.DeleteFunc(parameters, func(key string, _ []string) bool {
			return slices.Contains([]string{"user id", "password", "dba privilege"}, strings.ToLower(key))
		})
		result.RawQuery = parameters.Encode()
	}
	return &result
}

// errParameters stands in for a driver's error, which may quote a password.
var errParameters = errors.New("the driver does not accept the URL's parameters")
