"""JUnit XML, with a test case for each spec."""

from xml.etree import ElementTree

from spec_rl.diagnostics import printable
from spec_rl.pipeline.batch import Report, SpecReport
from spec_rl.pipeline.status import TOOL_FAULTS


def render(report: Report, strict: bool) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="spec-rl")
    for spec in report.specs + ([SpecReport("spec-rl", diagnostics=report.general)] if report.general else []):
        case = ElementTree.SubElement(suite, "testcase", classname="spec-rl", name=printable(spec.file))
        failing = [one for one in spec.diagnostics if strict or one.severity == "error"]
        if failing:
            kind = "error" if any(one.code in TOOL_FAULTS for one in failing) else "failure"
            element = ElementTree.SubElement(
                case, kind, type=printable(failing[0].code), message=printable(failing[0].message)
            )
            element.text = "\n".join(map(str, failing))
        elif not spec.tested:
            ElementTree.SubElement(case, "skipped", message="no expectations")
        if others := [str(one) for one in spec.diagnostics if one not in failing]:
            ElementTree.SubElement(case, "system-err").text = "\n".join(others)
    tags = {"tests": "testcase", "failures": "failure", "errors": "error"}
    root.attrib = {count: str(len(suite.findall(f".//{tag}"))) for count, tag in tags.items()}
    # Jenkins's schema allows `skipped` only on a suite.
    suite.attrib |= root.attrib | {"skipped": str(len(suite.findall(".//skipped")))}
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, "us-ascii", xml_declaration=True), "ascii")
