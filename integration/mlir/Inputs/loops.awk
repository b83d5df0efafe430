# Prints only the scf.for loops of the derivatives in a module, going by indentation.
{ indent = match($0, /[^ ]/) }
/func\.func/ { derivative = /autodiff\.derivative_of/ }
derivative && !loop && /scf\.for/ { loop = indent }
loop { print }
loop && indent == loop && /^ *}/ { loop = 0 }
