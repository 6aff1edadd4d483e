from django import forms


class DecisionForm(forms.Form):
    text = forms.CharField(max_length=2000)
