package audit

import (
	"bytes"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// native is what Native keeps from line to line.
type native struct {
	cursor
	record Record
	clock  clock
	// other is the target of a line whose objectRef is not remembered whole.
	other target

	callers jscan.Memo[part[caller]]
	targets jscan.Memo[part[target]]
	rulings jscan.Memo[part[ruling]]
	// Requests come in bursts, so the last line's caller and ruling are tried first.
	lastCaller *jscan.Slot[part[caller]]
	lastRuling *jscan.Slot[part[ruling]]
}

// part is what the first size bytes of a remembered text were read as.
type part[T any] struct {
	value T
	size  int
}

var responseComplete = []byte("ResponseComplete")

// Native reads a line exactly as the API server writes it, which is nearly every line:
// the keys need no looking up, and the long parts that repeat need no second reading.
// It returns the time 0 for any other line, valid or not.
func (d *Decoder) Native(line []byte) (event.Time, *event.Request) {
	n := &d.native
	c, r := &n.cursor, &n.record
	c.line, c.at = line, 0
	if !c.skip(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"`) {
		return 0, nil
	}
	c.scanner.Reset(line)
	if !c.skip(`Metadata","auditID":"`) {
		c.text()
		c.need(`,"auditID":"`)
	}
	r.ID = c.text()
	if r.Stage = responseComplete; !c.skip(`,"stage":"ResponseComplete","requestURI":"`) {
		c.need(`,"stage":"`)
		r.Stage = c.text()
		c.need(`,"requestURI":"`)
	}
	r.URI = c.text()
	c.need(`,"verb":"`)
	r.Verb = c.text()
	who := d.nativeCaller()
	what := d.nativeTarget()

	r.Code, r.Message, r.RequestBody, r.ResponseBody = 0, nil, nil, nil
	if c.skip(`,"responseStatus":{"metadata":{},"code":200},"requestReceivedTimestamp":"`) {
		r.Code = 200
	} else {
		n.outcome()
	}
	r.Received = n.clock.read(c)
	c.need(`,"stageTimestamp":"`)
	r.Staged = n.clock.read(c)
	why := d.nativeRuling()
	if c.at != len(line)-1 || line[c.at] != '}' || r.Staged == 0 || !r.Complete() {
		return 0, nil
	}
	request := d.request(r, who, what, why)
	if r.ResponseBody != nil && (request == nil || request.Object == nil) {
		c.scanner.Reset(r.ResponseBody)
		if c.scanner.Skip(); c.scanner.End() != nil {
			return 0, nil
		}
	}
	return r.Staged, request
}

func (n *native) outcome() {
	c, r := &n.cursor, &n.record
	switch {
	case c.skip(`,"responseStatus":{"metadata":{},"code":200}`):
		r.Code = 200
	case c.skip(`,"responseStatus":{"metadata":{},"code":201}`):
		r.Code = 201
	case c.skip(`,"responseStatus":`):
		r.takeStatus(nested(c.general()))
		c.resume()
	}
	if c.skip(`,"requestObject":`) {
		r.RequestBody = body(nested(c.general()))
		c.resume()
	}
	if c.skip(`,"responseObject":`) {
		// The body is checked later, in the same pass that decodes it.
		size := bytes.LastIndex(c.line[c.at:], []byte(`},"requestReceivedTimestamp":"`)) + 1
		if r.ResponseBody = c.line[c.at : c.at+size]; size == 0 || r.ResponseBody[0] != '{' {
			c.fail()
			return
		}
		c.at += size
	}
	c.need(`,"requestReceivedTimestamp":"`)
}

// recall looks up the next size bytes, which are a guess at where a part ends. If it
// knows them it moves past the part. If not, the caller reads the part and calls learn.
func recall[T any](c *cursor, memo *jscan.Memo[part[T]], size int) (*jscan.Slot[part[T]], bool) {
	slot, known := memo.Find(c.line[c.at : c.at+size])
	if known {
		c.at += slot.Value.size
	}
	return slot, known
}

// learn remembers the part that was read from start on, if it lay within the guess.
func learn[T any](c *cursor, slot *jscan.Slot[part[T]], start, size int, value T) {
	slot.Value = part[T]{value, c.at - start}
	if c.at < len(c.line) && c.at <= start+size {
		slot.Keep(c.line[start : start+size])
	}
}

func (d *Decoder) nativeCaller() *caller {
	c := &d.native.cursor
	if last := d.native.lastCaller; last.Starts(c.line[c.at:]) > 0 {
		c.at += last.Value.size
		return &last.Value.value
	}
	// The user's object is followed by the addresses and the agent, and then by the next object.
	start, size := c.at, c.through(c.through(0, '}'), '{')
	slot, known := recall(c, &d.native.callers, size)
	if d.native.lastCaller = slot; known {
		return &slot.Value.value
	}
	var r Record
	c.need(`,"user":`)
	r.takeUser(nested(c.general()))
	if c.resume(); c.skip(`,"impersonatedUser":`) {
		r.Impersonated = nested(c.general()).Field("username")
		c.resume()
	}
	if c.skip(`,"sourceIPs":`) {
		r.Address = firstText(nested(c.general()))
		c.resume()
	}
	if c.skip(`,"userAgent":"`) {
		r.Agent = c.text()
	}
	learn(c, slot, start, size, d.caller(&r))
	return &slot.Value.value
}

func (d *Decoder) nativeTarget() *target {
	c := &d.native.cursor
	if !c.skip(`,"objectRef":{`) {
		d.native.other = d.target(&Record{URI: d.native.record.URI})
		return &d.native.other
	}
	// An update names a version that never comes again, so what is remembered ends before that.
	const version = `,"resourceVersion":"`
	start, size := c.at, c.through(0, '}')
	if string(d.native.record.Verb) == "update" {
		if at := bytes.Index(c.line[start:start+size], []byte(version)); at >= 0 {
			size = at + len(version)
		}
	}
	slot, known := recall(c, &d.native.targets, size)
	if !known {
		learn(c, slot, start, size, d.nativeObject())
	}
	if c.skip(`}`) {
		return &slot.Value.value
	}
	d.native.other = slot.Value.value
	if c.skip(version) {
		c.text()
	}
	if c.skip(`,"subresource":"`) {
		d.native.other.subresource = d.Strings.Of(c.text())
	}
	c.need(`}`)
	return &d.native.other
}

// nativeObject reads an objectRef up to its resourceVersion.
func (d *Decoder) nativeObject() target {
	c := &d.native.cursor
	var r Record
	c.need(`"resource":"`)
	if r.Resource = c.text(); len(r.Resource) == 0 {
		c.fail()
	}
	if c.skip(`,"namespace":"`) {
		r.Namespace = c.text()
	}
	if c.skip(`,"name":"`) {
		r.Name = c.text()
	}
	if c.skip(`,"uid":"`) {
		c.text()
	}
	if c.skip(`,"apiGroup":"`) {
		r.Group = c.text()
	}
	if c.skip(`,"apiVersion":"`) && bytes.IndexByte(c.text(), '/') >= 0 {
		c.fail()
	}
	return d.target(&r)
}

func (d *Decoder) nativeRuling() *ruling {
	c := &d.native.cursor
	start, size := c.at, len(c.line)-c.at
	if last := d.native.lastRuling; size > 0 && last.Starts(c.line[c.at:]) == size {
		c.at += last.Value.size
		return &last.Value.value
	}
	slot, known := recall(c, &d.native.rulings, size)
	if d.native.lastRuling = slot; !known {
		var r Record
		if c.skip(`,"annotations":`) {
			r.TakeAnnotations(nested(c.general()))
			c.resume()
		}
		learn(c, slot, start, size, d.ruling(&r))
	}
	return &slot.Value.value
}
