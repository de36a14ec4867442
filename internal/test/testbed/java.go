//go:build interop

package testbed

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// IcebergVersion is the release of Iceberg Java that the tests run.
const IcebergVersion = "1.12.0"

// QuickJVM has the options that suit a short-lived JVM on a small machine.
var QuickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"}

// Java is Command for a JVM.
func Java(classPath string, args ...string) *exec.Cmd {
	return Command("java", slices.Concat(QuickJVM, []string{"-cp", classPath}, args)...)
}

//go:embed *.java
var javaSources embed.FS

// javaSource writes one of the package's Java programs into a folder, and returns its path. A JVM runs it from source.
func javaSource(t testing.TB, dir, name string) string {
	t.Helper()
	source, err := javaSources.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, source, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// ClassPath downloads Maven artifacts, each group:artifact:version[:classifier], with all that
// they need at run time, and returns their class path.
func ClassPath(t testing.TB, artifacts ...string) string {
	t.Helper()
	path, err := fromMaven(artifacts...)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func fromMaven(artifacts ...string) (string, error) {
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		parts := append(strings.Split(artifact, ":"), "")
		if len(parts) < 4 {
			return "", fmt.Errorf("%q is not group:artifact:version[:classifier]", artifact)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId>"+
			"<version>%s</version><classifier>%s</classifier></dependency>\n", parts[0], parts[1], parts[2], parts[3])
	}
	pom := "<project><modelVersion>4.0.0</modelVersion><groupId>testbed</groupId><artifactId>testbed</artifactId><version>0</version>\n" +
		"<dependencies>\n" + dependencies.String() + "</dependencies></project>\n"
	dir, err := cached("jars", pom, func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
			return err
		}
		return maven(dir, "build-classpath", "-DincludeScope=runtime", "-Dmdep.outputFile=classpath")
	})
	if err != nil {
		return "", err
	}
	path, err := os.ReadFile(filepath.Join(dir, "classpath"))
	return string(path), err
}

// maven runs a goal of the dependency plugin in dir.
func maven(dir, goal string, options ...string) error {
	return locked("maven", func(cache string) error {
		cmd := exec.Command("mvn", "--batch-mode", "--quiet", "-Dmaven.repo.local="+filepath.Join(cache, "maven"),
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:"+goal)
		cmd.Args = append(cmd.Args, options...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "MAVEN_OPTS="+os.Getenv("MAVEN_OPTS")+" "+strings.Join(QuickJVM, " "))
		return run(cmd)
	})
}
