"""The co-steward's desk, the operator's rotation page, and the public record of both."""
