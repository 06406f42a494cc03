package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/procfs"

	"podplan/internal/testcluster"
)

// cost is what one work took. Requests are the controller's own, from the audit log.
type cost struct {
	// writes counts by verb and resource.
	writes           map[string]float64
	lists, conflicts float64
	// busiest is the most requests within one second of the clock.
	busiest float64
	wall    float64
	usage
}

// usage only grows. It is in seconds, and MiB.
type usage struct {
	controllerCPU, plannerCPU, peakMemory float64
	admissions, admissionTime             float64
	// storageCPU is that of the API server and etcd.
	storageCPU, plannerMemory float64
}

func (c cost) cpu() float64 { return c.controllerCPU + c.plannerCPU }

func (c cost) allWrites() (sum float64) {
	for _, count := range c.writes {
		sum += count
	}
	return sum
}

func (s *system) measure(work func() error) (c cost, err error) {
	before, err := s.usage()
	began, offset := time.Now(), s.AuditEnd()
	if err = errors.Join(err, work()); err != nil {
		return c, err
	}
	c.wall = time.Since(began).Seconds()
	time.Sleep(quietTime)
	c.usage, err = s.usage()
	c.controllerCPU, c.plannerCPU = c.controllerCPU-before.controllerCPU, c.plannerCPU-before.plannerCPU
	c.admissions, c.admissionTime = c.admissions-before.admissions, c.admissionTime-before.admissionTime
	c.storageCPU -= before.storageCPU
	requests, _, auditErr := s.Audit(offset)
	c.count(requests)
	return c, errors.Join(err, auditErr)
}

func (c *cost) count(requests []testcluster.Request) {
	c.writes = map[string]float64{}
	bySecond := map[int64]float64{}
	for _, request := range requests {
		bySecond[request.StageTimestamp.Unix()]++
		c.busiest = max(c.busiest, bySecond[request.StageTimestamp.Unix()])
		if request.IsWrite() {
			c.writes[request.Verb+" "+path.Join(request.ObjectRef.Resource, request.ObjectRef.Subresource)]++
		} else if request.Verb == "list" {
			c.lists++
		}
		// A JSON Patch whose test fails is answered as invalid.
		if code := request.ResponseStatus.Code; code == http.StatusConflict || code == http.StatusUnprocessableEntity {
			c.conflicts++
		}
	}
}

func (s *system) usage() (u usage, err error) {
	var memory [2]float64
	var failures [4]error
	var etcdCPU float64
	u.controllerCPU, memory[0], failures[0] = usageOf(s.controller)
	u.plannerCPU, memory[1], failures[1] = usageOf(s.planner)
	u.storageCPU, _, failures[2] = usageOf(s.APIServer)
	etcdCPU, _, failures[3] = usageOf(s.Etcd)
	u.peakMemory, u.plannerMemory, u.storageCPU = memory[0]+memory[1], memory[1], u.storageCPU+etcdCPU
	u.admissions, u.admissionTime, err = s.webhookCalls()
	return u, errors.Join(append(failures[:], err)...)
}

// usageOf is 0 for a process that has not been started.
func usageOf(process *testcluster.Process) (cpu, peakMemory float64, err error) {
	if process == nil {
		return 0, 0, nil
	}
	found, err := procfs.NewProc(process.ID())
	if err != nil {
		return 0, 0, err
	}
	times, timesErr := found.Stat()
	status, statusErr := found.NewStatus()
	return times.CPUTime(), float64(status.VmHWM) / (1 << 20), errors.Join(timesErr, statusErr)
}

// webhookCalls are as the API server has timed them.
func (s *system) webhookCalls() (count, seconds float64, err error) {
	text, err := s.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	for families := expfmt.NewDecoder(bytes.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain)); err == nil; {
		var family dto.MetricFamily
		if err = families.Decode(&family); family.GetName() != "apiserver_admission_webhook_admission_duration_seconds" {
			continue
		}
		for _, metric := range family.GetMetric() {
			count, seconds = count+float64(metric.GetHistogram().GetSampleCount()), seconds+metric.GetHistogram().GetSampleSum()
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return count, seconds, err
}
