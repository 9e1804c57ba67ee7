// Package version names the build, for --version and for stored files.
package version

// Version is set by the Makefile at link time.
var Version = "development"
